apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: orders}
  template:
    metadata:
      labels: {app.kubernetes.io/name: orders}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7673"
    spec:
      automountServiceAccountToken: false
      # 30s for the application. Then the sidecar gets its SIGTERM, and needs up
      # to shutdown_timeout and 5s.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        # Owns the socket and is given to every container, so any uid can connect.
        fsGroup: 7672
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: sidehare
          image: sidehare:0.1.0
          # A native sidecar: it starts before the application and stops after it.
          restartPolicy: Always
          ports:
            - {name: sidehare-http, containerPort: 7673}
          startupProbe:
            httpGet: {path: /healthz, port: 7673}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: 7673}
            periodSeconds: 10
            timeoutSeconds: 5
          # With this, a broker outage takes the whole pod out of its Services:
          # readinessProbe:
          #   httpGet: {path: /readyz, port: 7673}
          resources:
            requests: {cpu: 100m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sidehare-socket, mountPath: /run/sidehare}
            - {name: sidehare-config, mountPath: /etc/sidehare, readOnly: true}
            - {name: rabbitmq-user, mountPath: /etc/rabbitmq-user, readOnly: true}
      containers:
        # Stands for your application, which needs only the volume mount.
        - name: app
          image: sidehare:0.1.0
          args: [consume, orders, --json]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: sidehare-socket, mountPath: /run/sidehare, readOnly: true}
      volumes:
        - name: sidehare-socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: sidehare-config
          configMap: {name: orders-sidehare}
        - name: rabbitmq-user
          secret: {secretName: orders-rabbitmq-user, defaultMode: 288}  # 0440
