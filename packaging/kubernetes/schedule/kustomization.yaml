apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../core
  - deployment.yaml
images:
  - name: pillion
    newName: registry.example.com/pillion
    newTag: 0.1.0
  - name: app
    newName: registry.example.com/app
    newTag: 1.0.0
