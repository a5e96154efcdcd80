# Prints a kubeconfig for the manifest's service account, in kubectl's current cluster.
set -e
secret='--namespace chatluna-sandboxes secret/chatluna-environment'
kubectl wait $secret --for='jsonpath={.data.token}' >/dev/null
token=$(kubectl get $secret -o 'go-template={{base64decode .data.token}}')
cluster=$(kubectl config view --minify --flatten -o 'jsonpath={.clusters[0].cluster}')
cat <<END
apiVersion: v1
kind: Config
current-context: chatluna
contexts: [{name: chatluna, context: {cluster: chatluna, user: chatluna, namespace: chatluna-sandboxes}}]
clusters: [{name: chatluna, cluster: $cluster}]
users: [{name: chatluna, user: {token: $token}}]
END
