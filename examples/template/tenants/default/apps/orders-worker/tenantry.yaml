images: [orders]
needs: [redis]
