# A job beside the sidecar. The shim exits with the job's status, once Core has the outcome and,
# with an operator (see ../core), the last lines.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet would restart a sidecar with a bad setting for ever. This fails the Job, with the reason.
        - &settings
          name: check
          image: pillion
          command: [pillion, sidecar, --check]
          args: [--link=/pillion, --shutdown-timeout=8s]
          envFrom:
            - configMapRef: {name: pillion-core}
          env:
            - name: SYNAPSYS_WORKER_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: PILLION_ADMIN_LISTEN, value: ":7071"}
            - {name: CREDENTIALS_DIRECTORY, value: /etc/pillion/credentials}
            - {name: PILLION_SOCKET, value: /run/pillion/pillion.sock}
          terminationMessagePolicy: FallbackToLogsOnError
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
        - <<: *settings
          name: pillion
          command: [pillion, sidecar]
          restartPolicy: Always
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
      containers:
        - name: app
          image: app
          # Of the grace period, the shim may take 50s and then the sidecar 8s.
          command: [/pillion/pillion, shim, --link=/pillion, --shutdown-timeout=50s]
          args: [--name=migrate, --type=progressive, --, /app/migrate]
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
