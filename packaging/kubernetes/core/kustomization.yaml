# How the examples reach Synapsys Core.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: pillion-core
    literals:
      - SYNAPSYS_CORE_URL=https://core.example.com
      # With the worker token alone, Core stores lines only for the runs that it starts. As an operator,
      # Pillion has it open the run that starts with the pod too. Core has one account, so that takes
      # its administrator's name here, and password in the secret: see docs/kubernetes.md.
      # - PILLION_CORE_OPERATOR_USER=NAME
