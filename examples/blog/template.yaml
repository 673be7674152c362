AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Keeps a blog's counts and authors' names, and welcomes each new user once.

Parameters:
  AlarmEmail:
    Description: Where alarms are mailed. Empty leaves their topic without a subscriber.
    Type: String
    Default: ""

Conditions:
  MailAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]

Resources:
  # Your tables. Each one that a reaction names needs a stream with both images.

  Users:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]

  Posts:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]

  Likes:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions: [{AttributeName: postId, AttributeType: S}, {AttributeName: userId, AttributeType: S}]
      KeySchema: [{AttributeName: postId, KeyType: HASH}, {AttributeName: userId, KeyType: RANGE}]

  # Gets a message for each new user. Subscribe whatever sends your mail.
  WelcomeTopic:
    Type: AWS::SNS::Topic

  # Your function. For a further table, add its variable, its grants and its stream.

  React:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: function
      Handler: app.handler
      Runtime: python3.13
      MemorySize: 512
      Timeout: 120
      LoggingConfig: {LogGroup: !Ref ReactLogs}
      Environment:
        Variables:
          USERS_TABLE: !Ref Users
          POSTS_TABLE: !Ref Posts
          LIKES_TABLE: !Ref Likes
          WELCOME_TOPIC: !Ref WelcomeTopic
          AFTERWRITE_FACTS_TABLE: !Ref Facts
          AFTERWRITE_JOBS_QUEUE: !Ref Jobs
          FAILURE_BUCKET: !Ref FailureBucket
          POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
      Policies:
        - Statement:
            # Every table that a reaction names.
            - Effect: Allow
              Action: ["dynamodb:BatchGetItem", "dynamodb:Scan"]
              Resource: [!GetAtt Users.Arn, !GetAtt Posts.Arn, !GetAtt Likes.Arn]
            # Each table that a reaction writes onto.
            - Effect: Allow
              Action: dynamodb:PartiQLUpdate
              Resource: [!GetAtt Users.Arn, !GetAtt Posts.Arn]
            - Effect: Allow
              Action: sns:Publish
              Resource: !Ref WelcomeTopic
            # The library's own needs, which are the same for any reactions.
            - Effect: Allow
              Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan",
                       "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:PartiQLUpdate"]
              Resource: [!GetAtt Facts.Arn, !Sub "${Facts.Arn}/index/Flagged"]
            - Effect: Allow
              Action: ["sqs:SendMessage", "sqs:ChangeMessageVisibility"]
              Resource: !GetAtt Jobs.Arn
            - Effect: Allow
              Action: ["s3:PutObject", "s3:ListBucket"]
              Resource: [!GetAtt FailureBucket.Arn, !Sub "${FailureBucket.Arn}/*"]
              Condition: {StringEquals: {"s3:ResourceAccount": !Ref AWS::AccountId}}
      Events:
        Users:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Users.StreamArn
            StartingPosition: TRIM_HORIZON
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 10000
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
        Posts:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Posts.StreamArn
            StartingPosition: TRIM_HORIZON
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 10000
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
        Likes:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Likes.StreamArn
            StartingPosition: TRIM_HORIZON
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 10000
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt Jobs.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]

  # The rest is the library's, and stays as it is when you add reactions.

  # What each item was last seen to be, each running total, and each effect's state.
  Facts:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: flagged, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: Flagged
          KeySchema: [{AttributeName: flagged, KeyType: HASH}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Outside effects and long copies, so that neither holds up a stream.
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 720
      MessageRetentionPeriod: 1209600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadJobs.Arn, maxReceiveCount: 310}

  DeadJobs:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Records and jobs that cannot succeed, and batches that Lambda gives up on.
  FailureBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain

  ReactLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

  FailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A write has not had its effect. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: failures, Expression: SUM(METRICS())}
        - Id: bad_data
          ReturnData: false
          MetricStat:
            Metric: {Namespace: afterwrite, MetricName: SetAside, Dimensions: [{Name: service, Value: !Ref AWS::StackName}]}
            Period: 300
            Stat: Sum
        - Id: bugs
          ReturnData: false
          MetricStat:
            Metric: {Namespace: afterwrite, MetricName: Bugs, Dimensions: [{Name: service, Value: !Ref AWS::StackName}]}
            Period: 300
            Stat: Sum
        - Id: late_jobs
          ReturnData: false
          MetricStat:
            Metric: {Namespace: afterwrite, MetricName: LateJobs, Dimensions: [{Name: service, Value: !Ref AWS::StackName}]}
            Period: 300
            Stat: Sum
        - Id: needs_a_person
          ReturnData: false
          MetricStat:
            Metric: {Namespace: afterwrite, MetricName: NeedsAPerson, Dimensions: [{Name: service, Value: !Ref AWS::StackName}]}
            Period: 300
            Stat: Sum
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref React}]}
            Period: 300
            Stat: Sum
        - Id: dead_jobs
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt DeadJobs.QueueName}]}
            Period: 300
            Stat: Maximum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  LagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The reactions are over five minutes behind. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref React}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmMail:
    Type: AWS::SNS::Subscription
    Condition: MailAlarms
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

Outputs:
  UsersTable: {Value: !Ref Users}
  PostsTable: {Value: !Ref Posts}
  LikesTable: {Value: !Ref Likes}
  WelcomeTopic: {Value: !Ref WelcomeTopic}
