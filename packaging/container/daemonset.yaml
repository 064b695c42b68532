# halod on each node of a cluster. See halo-containers(7).
apiVersion: v1
kind: Namespace
metadata:
  name: halo
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: policies
  namespace: halo
data:
  50-shop.toml: |
    [match]
    container = "shop/*"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: halod
  namespace: halo
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: halod
  template:
    metadata:
      labels:
        app.kubernetes.io/name: halod
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/arch: amd64 # that of the machine which built the image
        kubernetes.io/os: linux
      containers:
        - name: halod
          image: localhost/halod:latest
          imagePullPolicy: IfNotPresent
          securityContext:
            privileged: true
          # halod keeps to its own budget. Under a CPU limit, it would answer an attaching process too late.
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          volumeMounts:
            - name: policies
              mountPath: /etc/halo/policy.d
              readOnly: true
            - name: state
              mountPath: /var/lib/halo
            # The programs that are pinned here note crashes while the pod is down.
            - name: pins
              mountPath: /sys/fs/bpf
      volumes:
        - name: policies
          configMap:
            name: policies
        - name: state
          hostPath:
            path: /var/lib/halo
            type: DirectoryOrCreate
        - name: pins
          hostPath:
            path: /sys/fs/bpf
