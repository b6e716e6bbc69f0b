# Pillion as the entrypoint of the app's container. An init container copies it in.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: web}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install-pillion
          image: pillion
          args: [install, /pillion]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pillion, mountPath: /pillion}
      containers:
        - name: app
          image: app
          # A little under the grace period, and time enough to serve on while Pinboard's lease runs down.
          command: [/pillion/pillion, run, --shutdown-timeout=55s]
          args: [--name=web, --namespace=/threads, --port=8080, --, /app/server]
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: pillion-core}
            - configMapRef: {name: pillion-pinboard}
          env:
            - name: SYNAPSYS_WORKER_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: PILLION_PINBOARD_CLIENT_ID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # Also the address advertised to Pinboard. The brackets suit IPv4 and IPv6 alike.
            - {name: PILLION_LISTEN, value: "[$(POD_IP)]:7070"}
            - {name: PILLION_ADMIN_LISTEN, value: ":7071"}
            - {name: CREDENTIALS_DIRECTORY, value: /etc/pillion/credentials}
            - {name: PILLION_STATE_DIR, value: /var/lib/pillion}
          ports:
            - {name: pinboard, containerPort: 7070}
            - {name: admin, containerPort: 7071}
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pillion, mountPath: /pillion, readOnly: true}
            - {name: state, mountPath: /var/lib/pillion}
            - {name: credentials, mountPath: /etc/pillion/credentials, readOnly: true}
      volumes:
        - {name: pillion, emptyDir: {}}
        - {name: state, emptyDir: {}}
        - {name: credentials, secret: {secretName: pillion}}
