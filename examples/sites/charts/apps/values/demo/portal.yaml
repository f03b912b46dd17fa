replicas: 1

domain: demo.example.com
