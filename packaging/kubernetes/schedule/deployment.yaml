# A job on a schedule, in a pod that stays. Core can also start a run, or stop one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: report
spec:
  # Each pod would run the job, so there is one, and the old one ends before the new one begins.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: report}
  template:
    metadata:
      labels: {app.kubernetes.io/name: report}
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
          env:
            - name: SYNAPSYS_WORKER_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: PILLION_ADMIN_LISTEN, value: ":7071"}
            - {name: CREDENTIALS_DIRECTORY, value: /etc/pillion/credentials}
            - {name: PILLION_SOCKET, value: /run/pillion/pillion.sock}
          ports:
            - {name: admin, containerPort: 7071}
          # The app's container starts once this passes, so it must not depend on the app.
          startupProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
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
          # Of the grace period, the shim may take 50s and then the sidecar 8s.
          command: [/pillion/pillion, shim, --link=/pillion, --shutdown-timeout=50s]
          # In the image's time zone, or UTC. Another --timezone needs tzdata in the app's image, or a copy at $TZDIR.
          args: [--name=report, "--schedule=30 2 * * *", --, /app/report]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The shim notes there which times have passed.
            - {name: link, mountPath: /pillion}
      volumes:
        - {name: link, emptyDir: {}}
        - {name: control, emptyDir: {}}
        - {name: credentials, secret: {secretName: pillion}}
