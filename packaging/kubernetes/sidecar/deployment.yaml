# Pillion as a native sidecar. The app's image is unchanged, and its container holds no token.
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
        - name: pillion
          image: pillion
          restartPolicy: Always
          args: [sidecar, --link=/pillion, --shutdown-timeout=8s]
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
            - {name: PILLION_SOCKET, value: /run/pillion/pillion.sock}
          ports:
            - {name: pinboard, containerPort: 7070}
            - {name: admin, containerPort: 7071}
          # The app's container starts once this passes, so it must not depend on the app.
          startupProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: link, mountPath: /pillion}
            - {name: control, mountPath: /run/pillion}
            - {name: credentials, mountPath: /etc/pillion/credentials, readOnly: true}
      containers:
        - name: app
          image: app
          # Of the grace period, the shim may take 50s and then the sidecar 8s. That is time enough to serve on
          # while Pinboard's lease runs down.
          command: [/pillion/pillion, shim, --link=/pillion, --shutdown-timeout=50s]
          args: [--name=web, --namespace=/threads, --port=8080, --, /app/server]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: link, mountPath: /pillion, readOnly: true}
      volumes:
        - {name: link, emptyDir: {}}
        - {name: control, emptyDir: {}}
        - {name: credentials, secret: {secretName: pillion}}
