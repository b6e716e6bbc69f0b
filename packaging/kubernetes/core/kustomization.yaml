# How the examples reach Synapsys Core.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: pillion-core
    literals:
      - SYNAPSYS_CORE_URL=https://core.example.com
      # Core stores lines only for a run that it opened. As this operator, Pillion asks it to open the
      # run that starts with the pod.
      - PILLION_CORE_OPERATOR_USER=pillion
