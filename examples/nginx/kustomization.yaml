# kubectl apply -k examples/nginx
resources: [deployment.yaml]
configMapGenerator:
- name: web
  files: [nginx.conf, steer.sh]
