# etcd, the API server, the controller manager, the scheduler and CoreDNS, all on the host cp.
# shellcheck shell=bash

kubectl_() { on cp kubectl --kubeconfig "$DIR/kubeconfig" --cache-dir "$DIR/kubectl-cache" "$@"; }

write_credentials() (
  umask 077
  token=$(openssl rand -hex 16)
  openssl ecparam -name prime256v1 -genkey -noout -out "$DIR/sa.key"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 -subj /CN=api \
    -addext subjectAltName=IP:198.18.0.1,IP:198.19.255.1,DNS:kubernetes.default.svc \
    -keyout "$DIR/api.key" -out "$DIR/api.crt" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$DIR/tokens.csv"
  cat >"$DIR/kubeconfig" <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://198.18.0.1:6443", certificate-authority: $DIR/api.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
END
)

start_api() {
  spawn cp api kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address 198.18.0.1 --bind-address 198.18.0.1 \
    --service-cluster-ip-range 198.19.255.0/24,2001:db8:19:255::/112 \
    --tls-cert-file "$DIR/api.crt" --tls-private-key-file "$DIR/api.key" \
    --token-auth-file "$DIR/tokens.csv" --authorization-mode Node,RBAC --allow-privileged \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$DIR/sa.key" --service-account-signing-key-file "$DIR/sa.key" \
    --kubelet-preferred-address-types InternalIP
}

await_api() { eventually kubectl_ get --raw /readyz; }

start_controllers() {
  local client=(--kubeconfig "$DIR/kubeconfig" --leader-elect=false --secure-port 0 --kube-api-qps 200 --kube-api-burst 400)
  spawn cp controller-manager kube-controller-manager "${client[@]}" \
    --service-account-private-key-file "$DIR/sa.key" --root-ca-file "$DIR/api.crt" \
    --node-monitor-period 1s --node-monitor-grace-period 15s --flex-volume-plugin-dir "$DIR/volume-plugins"
  spawn cp scheduler kube-scheduler "${client[@]}"
}

start_control_plane() {
  write_credentials
  create_cgroups cp
  spawn cp etcd etcd --data-dir "$DIR/etcd" --log-level warn
  start_api
  await_api
  start_controllers
  cat >"$DIR/Corefile" <<END
.:53 {
  bind 198.18.0.1
  errors
  kubernetes cluster.local in-addr.arpa ip6.arpa {
    kubeconfig $DIR/kubeconfig test
  }
}
END
  spawn cp coredns coredns -conf "$DIR/Corefile"
}
