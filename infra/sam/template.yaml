# Runs one function in Docker, from the zips that scripts/package makes. Terraform deploys; this template does not.
#
#   sam local invoke Api --template infra/sam/template.yaml --event events/api.json
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Tenantry's functions, for sam local invoke.

Parameters:
  Architecture:
    Description: The one that scripts/package built for.
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
  AwsEndpointUrl:
    Description: An emulator, as the container sees it. The default keeps a sample event away from a real account.
    Type: String
    Default: http://host.docker.internal:4566
  TableName:
    Type: String
    Default: tenantry
  SecretPrefix:
    Type: String
    Default: tenantry
  PipelineArn:
    Type: String
    Default: arn:aws:states:us-east-1:000000000000:stateMachine:pipeline
  RolloutArn:
    Type: String
    Default: arn:aws:states:us-east-1:000000000000:stateMachine:rollout
  EventBus:
    Type: String
    Default: default
  BuildProject:
    Type: String
    Default: tenantry-provision
  OidcIssuer:
    Type: String
    Default: https://issuer.example.com
  OidcClientId:
    Type: String
    Default: tenantry
  OidcScopes:
    Type: String
    Default: openid
  GroupsClaim:
    Type: String
    Default: cognito:groups
  AdminGroup:
    Type: String
    Default: tenantry-admin
  AuditRetentionDays:
    Type: String
    Default: "1"
  SignInOrigins:
    Type: String
    Default: https://issuer.example.com

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 512
    Timeout: 120
    Environment:
      Variables:
        AWS_ENDPOINT_URL: !Ref AwsEndpointUrl
        TABLE_NAME: !Ref TableName

Resources:
  Renderers:
    Type: AWS::Serverless::LayerVersion
    Properties:
      ContentUri: ../../dist/renderers.zip
  Api:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/api.zip
      Layers: [!Ref Renderers]
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
          OIDC_ISSUER: !Ref OidcIssuer
          OIDC_CLIENT_ID: !Ref OidcClientId
          OIDC_SCOPES: !Ref OidcScopes
          GROUPS_CLAIM: !Ref GroupsClaim
          ADMIN_GROUP: !Ref AdminGroup
          AUDIT_RETENTION_DAYS: !Ref AuditRetentionDays
  ArgocdSync:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/argocd-sync.zip
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
  Console:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/console.zip
      Environment:
        Variables:
          SIGN_IN_ORIGINS: !Ref SignInOrigins
  DockerInfosSync:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/docker-infos-sync.zip
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
  GitUpdate:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/git-update.zip
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
  Lifecycle:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/lifecycle.zip
  Provision:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/provision.zip
      Environment:
        Variables:
          BUILD_PROJECT: !Ref BuildProject
  Rollout:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/rollout.zip
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
  Router:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/router.zip
      Environment:
        Variables:
          PIPELINE_ARN: !Ref PipelineArn
          ROLLOUT_ARN: !Ref RolloutArn
          EVENT_BUS: !Ref EventBus
  Sweeper:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/sweeper.zip
      Environment:
        Variables:
          SECRET_PREFIX: !Ref SecretPrefix
          PIPELINE_ARN: !Ref PipelineArn
          ROLLOUT_ARN: !Ref RolloutArn
