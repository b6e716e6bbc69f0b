# How the examples reach Pinboard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: pillion-pinboard
    literals:
      - PINBOARD_URL=https://pinboard.example.com
