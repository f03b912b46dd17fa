registry: registry.example.com
tag: "1.0.0"

replicas: 2

domain: example.com

timeoutSeconds: 30
