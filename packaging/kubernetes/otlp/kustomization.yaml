# The sidecar example, which also sends every line to an OpenTelemetry receiver. That needs no operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../sidecar
configMapGenerator:
  - name: pillion-core
    behavior: merge
    literals:
      - PILLION_OTLP_URL=https://otlp.example.com
      # From the secret, with lines such as Authorization=Bearer KEY. Remove this if the receiver needs none.
      - PILLION_OTLP_HEADERS_FILE=/etc/pillion/credentials/otlp-headers
