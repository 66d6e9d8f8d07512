bundle:
  name: sales

include:
  - resources/*.yml

variables:
  catalog:
    default: dev

targets:
  dev:
    mode: development
  prod:
    default: true
    variables:
      catalog: prod
    resources:
      schemas:
        sales:
          grants:
            - principal: analysts
              privileges: [SELECT]
