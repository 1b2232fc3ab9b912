# Replicas of the API and a worker, on a PostgreSQL and a Redis that you run.
#
#   docker build -f docker/Dockerfile --target api -t ktserve-api .
#   docker build -f docker/Dockerfile --target worker -t ktserve-worker .
#   kubectl create secret generic ktserve --from-literal KTSERVE_DATABASE_URL=... \
#     --from-literal KTSERVE_REDIS_URL=... --from-literal KTSERVE_ADMIN_KEY=...
#   kubectl apply -f docker/kubernetes.yml
#
# Push the images to your registry and name them below. Pods keep nothing, and whichever starts
# first migrates the database.
#
# All pods together open at most 93 of PostgreSQL's default 100 connections, during an update too:
# 13 for each of up to 6 API pods, and 15 for the worker. For more replicas, use PgBouncer.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ktserve-api
spec:
  selector:
    matchLabels: {app: ktserve-api}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  # maxSurge does not count a pod that is draining. This lets it end before the next one begins to.
  minReadySeconds: 40
  template:
    metadata:
      labels: {app: ktserve-api}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      automountServiceAccountToken: false
      # A Service named ktserve would put KTSERVE_* variables of its own in the environment.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: api
          image: ktserve-api
          command: [ktserve, serve, --host, 0.0.0.0, --port, "8000"]
          ports: [{name: http, containerPort: 8000}]
          env:
            - name: KTSERVE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: ktserve, key: KTSERVE_DATABASE_URL}}
            - name: KTSERVE_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: ktserve, key: KTSERVE_ADMIN_KEY}}
            - {name: KTSERVE_DATABASE_CONNECTIONS, value: "8"}
          envFrom: [{secretRef: {name: ktserve}}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          # Time for the Service to stop sending requests before the drain begins.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources:
            requests: {cpu: "1", memory: 400Mi}
            limits: {memory: 3Gi}  # An uploaded file is imported here.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata:
  name: ktserve
spec:
  selector: {app: ktserve-api}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ktserve-api
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ktserve-api}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ktserve-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: ktserve-api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ktserve-worker
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: ktserve-worker}
  template:
    metadata:
      labels: {app: ktserve-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: ktserve-worker
          command: [ktserve, worker]
          env:
            - name: KTSERVE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: ktserve, key: KTSERVE_DATABASE_URL}}
            - {name: KTSERVE_DATABASE_CONNECTIONS, value: "8"}
          envFrom: [{secretRef: {name: ktserve}}]
          readinessProbe: {exec: {command: [ktserve, worker, --check]}, periodSeconds: 30, timeoutSeconds: 20}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes: [{name: scratch, emptyDir: {}}]
