# Fill this in, or delete the file and make a Secret with these keys another way.
apiVersion: v1
kind: Secret
metadata:
  name: orders-rabbitmq-user
stringData:
  username: orders
  password: change-me
