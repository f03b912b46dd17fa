images: []
