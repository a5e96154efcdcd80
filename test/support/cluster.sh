#!/bin/bash
# A real Kubernetes cluster in its own network, mount and PID namespaces. cluster.js runs it, as root:
#
#   NODES=2 K8S_TOOLS=PREFIX cluster.sh FOLDER
#
# It prints the API server's port on loopback once pods can be made. When its input ends, it removes its processes,
# mounts and cgroups, and FOLDER. FOLDER has a short path outside /run, /var/lib and /var/log.
# The nodes wait for FOLDER/images.tar.
# The cluster has a default StorageClass, but no route out, DNS or Services. Logs are in FOLDER/logs.
set -euo pipefail
self=$(realpath "$0")
export PATH=$K8S_TOOLS/bin:/usr/sbin:/usr/bin:/sbin:/bin
export GOGC=400 # trades memory for time

# Those that pods, claims and accounts need. The others would only cost time.
CONTROLLERS=(
  garbagecollector namespace nodelifecycle persistentvolume-binder podgc pv-protection pvc-protection resourcequota
  root-ca-cert-publisher serviceaccount serviceaccount-token
)

say() { echo "cluster: $*" >&2; }

# Repeats a command until it succeeds, for at most five minutes.
await() {
  local deadline=$((SECONDS + 300))
  until "$@" > /dev/null 2>&1; do
    if ((SECONDS > deadline)) || [ -e "$dir/failed" ]; then say "gave up on: $*"; return 1; fi
    sleep 0.2
  done
}

# Starts a server with a log of its own. Its end marks the cluster as failed.
serve() {
  local name=$1; shift
  { "$@" > "$dir/logs/$name.log" 2>&1 || true; echo "$name" >> "$dir/failed"; } &
}

# certificate NAME SUBJECT [ALTERNATIVE NAMES]
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" \
    -CA "$dir/pki/ca.crt" -CAkey "$dir/pki/ca.key" -keyout "$dir/pki/$1.key" -out "$dir/pki/$1.crt" \
    -addext basicConstraints=CA:FALSE ${3:+-addext "subjectAltName=$3"} 2> /dev/null
}

# kubeconfig CERTIFICATE
kubeconfig() {
  cat << END
apiVersion: v1
kind: Config
current-context: test
clusters:
- name: test
  cluster:
    server: https://127.0.0.1:6443
    certificate-authority-data: $(base64 -w0 "$dir/pki/ca.crt")
users:
- name: $1
  user:
    client-certificate-data: $(base64 -w0 "$dir/pki/$1.crt")
    client-key-data: $(base64 -w0 "$dir/pki/$1.key")
contexts:
- name: test
  context: { cluster: test, user: $1, namespace: default }
END
}

make_credentials() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=test-ca \
    -keyout "$dir/pki/ca.key" -out "$dir/pki/ca.crt" 2> /dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out "$dir/pki/tokens.key"
  certificate apiserver /CN=apiserver IP:127.0.0.1,IP:10.96.0.1,DNS:localhost,DNS:kubernetes.default.svc
  certificate admin /O=system:masters/CN=admin
  kubeconfig admin > "$dir/pki/admin.conf"
  for n in $(seq "$NODES"); do
    certificate "node-$n" "/O=system:nodes/CN=system:node:node-$n" "DNS:node-$n"
    kubeconfig "node-$n" > "$dir/pki/node-$n.conf"
  done
}

# The cgroup named $1 below this process's own, in each mounted hierarchy.
cgroups_below() {
  local controllers path mount
  while IFS=: read -r _ controllers path; do
    mount=/sys/fs/cgroup/${controllers#name=}
    [ -n "$controllers" ] || mount=/sys/fs/cgroup/unified
    [ ! -d "$mount" ] || echo "$mount${path%/}/$1"
  done < /proc/self/cgroup
}

join_cgroups() {
  local cgroup file
  for cgroup in $(cgroups_below "$1"); do
    mkdir "$cgroup"
    for file in cpuset.cpus cpuset.mems; do
      [ ! -e "$cgroup/$file" ] || cat "$cgroup/../$file" > "$cgroup/$file"
    done
    # On a busy host, all of its servers and pods together would otherwise get as much time as one process.
    [ ! -e "$cgroup/cpu.shares" ] || echo 8192 > "$cgroup/cpu.shares"
    echo $$ > "$cgroup/cgroup.procs"
  done
}

# In a new cgroup namespace, these mounts show our subtree as the root, and nothing else of the host's.
hide_host_cgroups() {
  local controllers
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup); do
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
  done
}

# The kubelet sets six sysctls that no namespace covers. It gets files that hold what it wants already,
# and the rest of /proc/sys is read-only, but for the network namespace's own.
hide_host_sysctls() {
  local setting
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" > "/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

# PID 1 of a node, which has its own mount, PID, UTS and cgroup namespaces.
run_node() {
  local n=$1 name=node-$1 home=$dir/node-$1
  local snapshots=/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots
  mkdir -p "$home"/{cni,lib/kubelet,lib/containerd,layers,log}
  hostname "$name"
  mount -t tmpfs tmpfs /run
  mount --bind "$home/lib" /var/lib
  mount --bind "$home/log" /var/log
  # containerd syncs its records often, so they live in memory. Layers there would count as a sandbox's memory.
  mount -t tmpfs tmpfs /var/lib/containerd
  mkdir -p $snapshots
  mount --bind "$home/layers" $snapshots
  hide_host_cgroups
  hide_host_sysctls
  mount --make-rshared /
  cat > "$home/cni/10-bridge.conflist" << END
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{ "type": "bridge", "bridge": "pods$n", "isGateway": true,
  "ipam": { "type": "host-local", "subnet": "10.244.$n.0/24", "routes": [{ "dst": "10.0.0.0/8" }] } }] }
END
  cat > "$home/containerd.toml" << END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:test"
restrict_oom_score_adj = true # there may be no CAP_SYS_RESOURCE
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$K8S_TOOLS/lib/cni"
conf_dir = "$home/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
END
  cat > "$home/kubelet.yaml" << END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
port: $((10300 + n))
healthzPort: 0
tlsCertFile: $dir/pki/$name.crt
tlsPrivateKeyFile: $dir/pki/$name.key
authentication: { x509: { clientCAFile: $dir/pki/ca.crt } }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true # fail rather than write a sysctl
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
evictionHard: { memory.available: 10Mi, nodefs.available: 10Mi }
imageGCHighThresholdPercent: 100 # imported images cannot be pulled again
kubeAPIQPS: 500
kubeAPIBurst: 1000
END
  serve "containerd-$n" containerd --config "$home/containerd.toml"
  await ctr version
  await test -e "$dir/images.tar"
  ctr -n k8s.io images import "$dir/images.tar"
  await test -e "$dir/api-ready"
  serve "kubelet-$n" kubelet --config "$home/kubelet.yaml" --kubeconfig "$dir/pki/$name.conf" --node-ip "10.200.0.$n"
  while :; do sleep 3600 & wait; done
}

# api METHOD PATH [JSON]
api() {
  curl -fsSN --noproxy '*' --cacert "$dir/pki/ca.crt" --cert "$dir/pki/admin.crt" --key "$dir/pki/admin.key" \
    -X "$1" "https://127.0.0.1:6443$2" ${3:+-H 'Content-Type: application/json' -d "$3"}
}

# A stand-in for a provisioner: a `local` volume on the node that the scheduler chose for the claim.
provision() {
  local namespace name uid size mode node
  local -A made=() # for one watch, so a request that died with the API server is made again
  while :; do
    api GET '/api/v1/persistentvolumeclaims?watch=1' | jq --unbuffered -r '
      select(.type != "DELETED") | .object | select(.spec.storageClassName == "local" and .spec.volumeName == null)
      | [.metadata.namespace, .metadata.name, .metadata.uid, .spec.resources.requests.storage, .spec.accessModes[0],
         .metadata.annotations["volume.kubernetes.io/selected-node"]] | select(.[5]) | @tsv' |
      while read -r namespace name uid size mode node; do
        [ -z "${made[$uid]:-}" ] || continue
        mkdir -p "$dir/volumes/$uid"
        api POST /api/v1/persistentvolumes '{"metadata":{"name":"'"$uid"'"},"spec":{"storageClassName":"local",
          "capacity":{"storage":"'"$size"'"},"accessModes":["'"$mode"'"],
          "local":{"path":"'"$dir/volumes/$uid"'"},
          "claimRef":{"namespace":"'"$namespace"'","name":"'"$name"'","uid":"'"$uid"'"},
          "nodeAffinity":{"required":{"nodeSelectorTerms":[{"matchExpressions":[
            {"key":"kubernetes.io/hostname","operator":"In","values":["'"$node"'"]}]}]}}}}' > /dev/null || continue
        made[$uid]=yes
      done || sleep 1
  done
}

reclaim() {
  local name
  while :; do
    api GET '/api/v1/persistentvolumes?watch=1' | jq --unbuffered -r '
      select(.type != "DELETED") | .object | select(.spec.storageClassName == "local" and .status.phase == "Released"
      and .metadata.deletionTimestamp == null) | .metadata.name' |
      while read -r name; do
        api DELETE "/api/v1/persistentvolumes/$name" > /dev/null || true
        rm -rf "${dir:?}/volumes/${name:?}"
      done || sleep 1
  done
}

nodes_are_ready() {
  api GET /api/v1/nodes | jq -e --argjson wanted "$NODES" '[.items[] | select(.spec.taints == null)
    | .status.conditions[] | select(.type == "Ready" and .status == "True")] | length == $wanted'
}

# Starts it again whenever it is killed, but not while the file api-held exists.
run_api_server() {
  local status
  while :; do
    kube-apiserver --etcd-servers http://127.0.0.1:2379 \
      --bind-address 127.0.0.1 --advertise-address 10.200.0.1 --endpoint-reconciler-type none \
      --tls-cert-file "$dir/pki/apiserver.crt" --tls-private-key-file "$dir/pki/apiserver.key" \
      --client-ca-file "$dir/pki/ca.crt" --authorization-mode Node,RBAC \
      --service-account-issuer https://kubernetes.default.svc --service-cluster-ip-range 10.96.0.0/24 \
      --service-account-key-file "$dir/pki/tokens.key" --service-account-signing-key-file "$dir/pki/tokens.key" \
      --kubelet-client-certificate "$dir/pki/admin.crt" --kubelet-client-key "$dir/pki/admin.key" \
      --kubelet-certificate-authority "$dir/pki/ca.crt" --kubelet-preferred-address-types Hostname &
    echo $! > /run/apiserver.pid
    wait $! && status=0 || status=$?
    [ $status = 137 ] || return
    touch "$dir/api-killed"
    while [ -e "$dir/api-held" ]; do sleep 0.1; done
  done
}

# PID 1 of the cluster's network, mount and PID namespaces.
run_cluster() {
  local n
  ip link set lo up
  ip link add nodes type bridge # a node's address may not be loopback
  ip link set nodes up
  ip address add 10.96.0.1/32 dev nodes # where pods are told that the API server is
  echo '127.0.0.1 localhost' > "$dir/hosts"
  for n in $(seq "$NODES"); do
    ip address add "10.200.0.$n/24" dev nodes
    ip link add "pods$n" type bridge nf_call_iptables 1 # so that iptables sees what pods of one node send each other
    echo "127.0.0.1 node-$n" >> "$dir/hosts"
  done
  echo 'nameserver 127.0.0.1' > "$dir/resolv.conf"
  mount --bind "$dir/hosts" /etc/hosts
  mount --bind "$dir/resolv.conf" /etc/resolv.conf
  mount -t tmpfs tmpfs /run

  serve etcd etcd --data-dir /run/etcd --logger zap --log-level warn \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380
  serve apiserver run_api_server
  serve relay-in socat -b 65536 "UNIX-LISTEN:$dir/api.sock,fork,mode=600,backlog=256" TCP:127.0.0.1:6443,nodelay
  serve relay-pods socat TCP-LISTEN:443,bind=10.96.0.1,fork,reuseaddr TCP:127.0.0.1:6443
  for n in $(seq "$NODES"); do serve "node-$n" bash "$self" --enter-node "$dir" "$n"; done

  await api GET /readyz
  touch "$dir/api-ready"
  local client=(--kubeconfig "$dir/pki/admin.conf" --leader-elect=false --secure-port 0)
  client+=(--kube-api-qps 500 --kube-api-burst 1000)
  serve scheduler kube-scheduler "${client[@]}"
  # After a restart of the API server, it may not see a node's heartbeats for a minute, and must not give the node up.
  serve controllers kube-controller-manager "${client[@]}" --controllers "$(IFS=,; echo "${CONTROLLERS[*]}")" \
    --root-ca-file "$dir/pki/ca.crt" --service-account-private-key-file "$dir/pki/tokens.key" \
    --node-monitor-period 1s --node-monitor-grace-period 24h --flex-volume-plugin-dir /run/volume-plugins
  api POST /apis/storage.k8s.io/v1/storageclasses '{"provisioner":"test.invalid/local",
    "volumeBindingMode":"WaitForFirstConsumer",
    "metadata":{"name":"local","annotations":{"storageclass.kubernetes.io/is-default-class":"true"}}}'
  serve provision provision
  serve reclaim reclaim
  await api GET /api/v1/namespaces/default/serviceaccounts/default
  await nodes_are_ready
  touch "$dir/ready"
  while :; do sleep 3600 & wait; done
}

tear_down() {
  local cgroup left
  trap '' TERM INT HUP PIPE
  set +e
  [ ! -s "$dir/failed" ] || tail -n 15 "$dir/logs/$(head -n 1 "$dir/failed").log" >&2
  { kill -KILL ${namespaces:-} ${relay:-}; wait ${namespaces:-} ${relay:-}; } 2> /dev/null
  for _ in $(seq 600); do
    left=
    for cgroup in $(cgroups_below "$cgroup_name"); do
      [ -d "$cgroup" ] || continue
      find "$cgroup" -name freezer.state -exec sh -c 'echo THAWED > "$1"' sh {} \; 2> /dev/null
      find "$cgroup" -depth -type d -delete 2> /dev/null || left=yes
    done
    [ -n "$left" ] || break
    sleep 0.1
  done
  find "$dir" -xdev -delete
}

run_outside() {
  cgroup_name=${dir##*/}
  trap tear_down EXIT
  trap 'exit 0' TERM INT HUP PIPE
  [ "$(id -u)" = 0 ] || { say 'this needs root'; exit 1; }
  [ ! -e /sys/fs/cgroup/cgroup.controllers ] || { say 'this needs cgroup v1'; exit 1; }
  mkdir -m 700 "$dir/pki"
  mkdir "$dir/logs" "$dir/volumes"
  make_credentials

  # With pdeathsig, even SIGKILL to this script ends every process. It then leaves the files and empty cgroups.
  setpriv --pdeathsig KILL bash "$self" --enter-cluster "$dir" < /dev/null > "$dir/logs/cluster.log" 2>&1 &
  namespaces=$!
  echo "$namespaces" > "$dir/namespaces" # for nsenter --net=/proc/PID/ns/net
  setpriv --pdeathsig KILL socat -d -d -b 65536 TCP-LISTEN:0,bind=127.0.0.1,fork,nodelay,backlog=256 \
    "UNIX:$dir/api.sock" < /dev/null > "$dir/logs/relay-out.log" 2>&1 &
  relay=$!
  is_settled() { [ -e "$dir/ready" ] || ! kill -0 "$namespaces" || read -rt 0; } # the last sees the input's end
  await is_settled 2> /dev/null || true
  [ -e "$dir/ready" ] || { say 'it did not start'; echo cluster >> "$dir/failed"; exit 1; }
  sed -n '/listening on/ { s/.*://p; q }' "$dir/logs/relay-out.log"
  read -r || true
}

dir=${2:-}
case ${1:-} in
  --enter-cluster)
    join_cgroups "${dir##*/}"
    exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$self" --cluster "$dir" ;;
  --cluster) run_cluster ;;
  --enter-node)
    join_cgroups "node-$3"
    exec unshare --cgroup --uts --mount --pid --fork --kill-child --mount-proc bash "$self" --node "$dir" "$3" ;;
  --node) run_node "$3" ;;
  *) dir=$1; run_outside ;;
esac
