# Three esfair replicas behind a Service, and the Valkey that holds their shared ledger.
# Set the image, `upstream` and the policies. See docs/operations.md. Then:
#
#   kubectl create secret generic esfair-valkey --from-literal=password="$(openssl rand -hex 24)"
#   kubectl apply -f deploy/kubernetes.yml
#
# Only `amortized` keeps a ledger. Without it, leave out `state`, the secret and the Valkey.

apiVersion: v1
kind: ConfigMap
metadata:
  name: esfair
data:
  policy.yml: |
    upstream:
      url: http://opensearch:9200
      connect_timeout: 1s
    listen: 0.0.0.0:9201
    admin: 0.0.0.0:9202
    workers: 2
    state: redis://:${VALKEY_PASSWORD}@esfair-valkey:6379/0
    policies:
      listings:
        mode: shadow
        groups:
          small_sellers: {field: seller.employees, lt: 10}
        k: 10
        window: 50
        rescorer: {type: amortized}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: esfair
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: esfair}
  template:
    metadata:
      labels: {app: esfair}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40  # the pause, `limits.drain_timeout`, and time to spare
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: esfair}
      containers:
        - name: esfair
          image: esfair:0.1.0  # build it from the Dockerfile, and push it to your registry
          args: [serve, --config, /etc/esfair/policy.yml]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: esfair-valkey, key: password}
          ports:
            - {name: http, containerPort: 9201}
            - {name: admin, containerPort: 9202}
          startupProbe:
            httpGet: {path: /_esfair/health, port: admin}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /_esfair/health, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /_esfair/ready, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3  # esfair gives the cluster 2
          lifecycle:
            # SIGTERM closes the listener at once, so the Service must have dropped the pod by then.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The whole folder: a file mounted with subPath is never updated, so would not reload.
            - {name: policy, mountPath: /etc/esfair, readOnly: true}
            # The workers share their metrics through files.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: policy
          configMap: {name: esfair}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: esfair
spec:
  selector: {app: esfair}
  ports:
    # The admin port stays out: Prometheus must scrape each pod, not whichever one answers.
    - {name: http, port: 9200, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: esfair
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: esfair}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: esfair-valkey
spec:
  serviceName: esfair-valkey
  replicas: 1
  selector:
    matchLabels: {app: esfair-valkey}
  template:
    metadata:
      labels: {app: esfair-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8
          command: [valkey-server]
          args: [--dir, /data, --appendonly, "yes", --requirepass, $(VALKEY_PASSWORD)]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: esfair-valkey, key: password}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: esfair-valkey
spec:
  clusterIP: None
  selector: {app: esfair-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
