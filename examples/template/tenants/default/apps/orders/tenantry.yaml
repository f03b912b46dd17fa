images: [orders, orders-migrate]
needs: [redis]
