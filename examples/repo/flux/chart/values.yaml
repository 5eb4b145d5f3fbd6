image: example.com/web
tag: latest
