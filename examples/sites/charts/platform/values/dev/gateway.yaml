replicas: 1

domain: dev.example.com
