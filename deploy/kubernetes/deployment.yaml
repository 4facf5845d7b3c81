# Needs a Secret named solocron with REDIS_URL and ADMIN_TOKEN; see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: solocron
spec:
  replicas: 3
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: solocron}
  template:
    metadata:
      labels: {app.kubernetes.io/name: solocron}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      terminationGracePeriodSeconds: 90 # replica.drain, and 30s to cancel and record what is left
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: solocron}
      containers:
        - name: scheduler
          image: registry.example.com/solocron:dev # build the Dockerfile, and push it to your registry
          env:
            - {name: SOLOCRON_CONFIG, value: /etc/solocron/jobs.yaml}
          envFrom:
            - secretRef: {name: solocron}
          ports:
            - {name: admin, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 60
          # /healthz ignores the store, so an outage of Redis restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 128Mi} # commands count too
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No subPath: such a mount never sees a change.
            - {name: config, mountPath: /etc/solocron, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: solocron}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: solocron
  labels: {app.kubernetes.io/name: solocron}
spec:
  selector: {app.kubernetes.io/name: solocron}
  ports:
    - {name: admin, port: 8080, targetPort: admin}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: solocron
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: solocron}
