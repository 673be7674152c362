# The main job comes first: its functions, their stream filters and the schedule. Then come the other
# parts, what they share, and the alarms. The parameters and conditions are at the end.
#
# To avoid repetition, `&name` labels a value where it first appears, `*name` uses it again, and
# `<<: *name` merges in its keys. SAM writes these out in full before CloudFormation sees them.

AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: afterwrite - everything that must happen after a write to DynamoDB.

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    Handler: app.handler
    Layers: [!Ref SharedLayer, !If [OnArm64, !Ref Arm64Layer, !Ref X86Layer]]
    MemorySize: 512
    Timeout: 120
    Environment:
      Variables:
        AWS_ENDPOINT_URL: !Ref EndpointUrl
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        FAILURE_BUCKET: !Ref FailureBucket

Resources:
  # ---- The main job: a payment sets two statuses, and a schedule sends reminders -----------------

  UpdatePropertyStatus:
    Type: AWS::Serverless::Function
    Condition: Rentals
    Properties:
      Description: Keeps a property NotAvailable while a lease holds.
      FunctionName: !Sub ${AWS::StackName}-UpdatePropertyStatus
      CodeUri: functions/update_property_status
      Role: !GetAtt UpdatePropertyStatusRole.Arn
      LoggingConfig: {LogGroup: !Ref UpdatePropertyStatusLogs}
      Environment:
        Variables:
          <<: &rentals-settings
            TENANTS_TABLE: &tenants-table !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
            LEDGER_TABLE: &ledger-table !If [CreateLedger, !Ref LedgerTable, !Ref ExistingLedgerTable]
            TIME_ZONE: !Ref TimeZone
            GRACE_DAYS: !Ref GraceDays
            ADOPTED_AT: !Ref AdoptedAt
            PAID_STATUSES: !Ref PaidStatuses
            REMINDER_DAYS: !Sub "${ReminderDays},"
            OVERDUE_DAYS: !Sub "${OverdueDays},"
          EVENT_BUS_NAME: !Ref EventBusName
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: &tenants-stream !If [CreateTenants, !GetAtt TenantsTable.StreamArn, !Ref ExistingTenantsStreamArn]
            <<: &stream-settings
              StartingPosition: TRIM_HORIZON
              FunctionResponseTypes: [ReportBatchItemFailures]
              BisectBatchOnFunctionError: true
              MaximumRetryAttempts: 10000
              DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            BatchSize: 100
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":[{"prefix":"payment#id="},{"prefix":"lease#id="},{"prefix":"charge#id="}]}}}}'
                - Pattern: '{"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"dynamodb":{"OldImage":{"Type":{"S":["Payment"]}}}}'
                # The app's edits of a status. The records of our own patches cost no request.
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":[{"prefix":"profile#id="},{"prefix":"property#id="}]}}}}'

  UpdateTenantStatus:
    Type: AWS::Serverless::Function
    Condition: Rentals
    Properties:
      Description: Keeps a tenant's status and notifyOn, and queues receipts.
      FunctionName: !Sub ${AWS::StackName}-UpdateTenantStatus
      CodeUri: functions/update_tenant_status
      Role: !GetAtt UpdateTenantStatusRole.Arn
      LoggingConfig: {LogGroup: !Ref UpdateTenantStatusLogs}
      Environment:
        Variables:
          <<: &text-settings
            <<: *rentals-settings
            SMS_TABLE: &sms-table !If [CreateSms, !Ref SmsTable, !Ref ExistingSmsTable]
            SMS_QUEUE: !Ref SmsQueue
            CURRENCY: !Ref Currency
            DATE_FORMAT: !Ref DateFormat
            RECEIPT_TEXT: !Ref ReceiptText
            REMINDER_TEXT: !Ref ReminderText
            OVERDUE_TEXT: !Ref OverdueText
            LEASE_RECEIPT_TEXT: !Ref LeaseReceiptText
            LEASE_REMINDER_TEXT: !Ref LeaseReminderText
            PLAIN_RECEIPT_TEXT: !Ref PlainReceiptText
            DEPOSIT_TEXT: !Ref DepositText
          EVENT_BUS_NAME: !Ref EventBusName
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: *tenants-stream
            <<: *stream-settings
            BatchSize: 100
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":[{"prefix":"payment#id="},{"prefix":"lease#id="},{"prefix":"charge#id="}]}}}}'
                - Pattern: '{"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"dynamodb":{"OldImage":{"Type":{"S":["Payment"]}}}}'
                # The app's edits of a status. The records of our own patches cost no request.
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":[{"prefix":"profile#id="},{"prefix":"property#id="}]}}}}'

  SendPaymentReminder:
    Type: AWS::Serverless::Function
    Condition: Rentals
    Properties:
      Description: Queues the reminders and overdue texts that are due, and ends leases.
      FunctionName: !Sub ${AWS::StackName}-SendPaymentReminder
      CodeUri: functions/send_payment_reminder
      Role: !GetAtt SendPaymentReminderRole.Arn
      LoggingConfig: {LogGroup: !Ref SendPaymentReminderLogs}
      Timeout: 600
      # While SQS is down, a run hands over to itself for up to a day. Lambda's loop detection
      # would cut that off after 16 links.
      RecursiveLoop: Allow
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt ReminderQueue.Arn}}
      Environment:
        Variables:
          <<: *text-settings
          REMINDER_QUEUE: !Ref ReminderQueue
          ALLOW_FUTURE_RUNS: !Ref AllowFutureRuns
          EVENT_BUS_NAME: !Ref EventBusName
      Events:
        Schedule:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-reminders
            ScheduleExpression: !Ref ReminderSchedule
            ScheduleExpressionTimezone: !Ref TimeZone
            Input: '{"time": "<aws.scheduler.scheduled-time>"}'
            RetryPolicy: {MaximumEventAgeInSeconds: 86400, MaximumRetryAttempts: 185}
            DeadLetterConfig: {Arn: !GetAtt ReminderQueue.Arn}
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ReminderQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  SendSms:
    Type: AWS::Serverless::Function
    Condition: Rentals
    Properties:
      Description: Publishes each queued text through SNS, at most once.
      FunctionName: !Sub ${AWS::StackName}-SendSms
      CodeUri: functions/send_sms
      Role: !GetAtt SendSmsRole.Arn
      LoggingConfig: {LogGroup: !Ref SendSmsLogs}
      # A long reminder run queues texts from deep in its chain. This function passes nothing on.
      RecursiveLoop: Allow
      Environment:
        Variables:
          <<: *text-settings
          SMS_MODE: !Ref SmsMode
          SENDER_ID: !Ref SenderId
          ORIGINATION_NUMBER: !Ref OriginationNumber
          INDIA_ENTITY_ID: !Ref IndiaEntityId
          INDIA_TEMPLATE_IDS: !Ref IndiaTemplateIds
          PHONE_REGION: !Ref PhoneRegion
          SMS_PER_SECOND: !Ref SmsPerSecond
          QUIET_HOURS: !Ref QuietHours
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SmsQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  # ---- Rentals: tables and queues ----------------------------------------------------------------

  # Tenants, properties and payments, laid out as tenant-service lays them out.
  TenantsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateTenants
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: &table-settings
        BillingMode: PAY_PER_REQUEST
        SSESpecification: {SSEEnabled: true}
        PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: GSI1PK, AttributeType: S}
        - {AttributeName: GSI2PK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: GSI1
          KeySchema: [{AttributeName: GSI1PK, KeyType: HASH}]
          Projection: {ProjectionType: ALL}
        - IndexName: GSI2
          KeySchema: [{AttributeName: GSI2PK, KeyType: HASH}]
          Projection: {ProjectionType: ALL}

  # The facts that each tenant's and property's status is decided from.
  LedgerTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateLedger
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: flagged, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: Flagged
          KeySchema: [{AttributeName: flagged, KeyType: HASH}]
          Projection: {ProjectionType: ALL}

  # Runs of the reminder job that were cut short, or that Lambda or the schedule gave up on.
  ReminderQueue:
    Type: AWS::SQS::Queue
    Condition: Rentals
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1150000
      VisibilityTimeout: 3600
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ScheduleDeadLetters.Arn, maxReceiveCount: 305}

  ScheduleDeadLetters:
    Type: AWS::SQS::Queue
    Condition: Rentals
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # One record per text, kept for good: it is what stops a second send.
  SmsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateSms
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: unsent, AttributeType: S}
        - {AttributeName: tenantId, AttributeType: S}
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      GlobalSecondaryIndexes:
        - IndexName: Unsent
          KeySchema: [{AttributeName: unsent, KeyType: HASH}]
          Projection: {ProjectionType: ALL}
        - IndexName: ByTenant
          KeySchema: [{AttributeName: tenantId, KeyType: HASH}]
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [queuedAt]}

  SmsQueue:
    Type: AWS::SQS::Queue
    Condition: Rentals
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt SmsDeadLetters.Arn, maxReceiveCount: 400}

  SmsDeadLetters:
    Type: AWS::SQS::Queue
    Condition: Rentals
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # ---- Rentals: roles and logs -------------------------------------------------------------------

  UpdatePropertyStatusRole:
    Type: AWS::IAM::Role
    Condition: Rentals
    Properties:
      AssumeRolePolicyDocument: &for-lambda
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - &table-keys !If [HasTableKeys, !Ref UseTableKeys, !Ref AWS::NoValue]
        - &write-events !If [PublishEvents, !Ref WriteEvents, !Ref AWS::NoValue]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: &read-stream ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: *tenants-stream
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan", "dynamodb:PartiQLUpdate"]
                Resource: &tenants-arn !If [CreateTenants, !GetAtt TenantsTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTenantsTable}"]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: &ledger-arn !If [CreateLedger, !GetAtt LedgerTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingLedgerTable}"]

  UpdatePropertyStatusLogs:
    Type: AWS::Logs::LogGroup
    Condition: Rentals
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-UpdatePropertyStatus
      RetentionInDays: &log-days !FindInMap [Stages, !Ref Stage, LogDays]

  UpdateTenantStatusRole:
    Type: AWS::IAM::Role
    Condition: Rentals
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
        - *write-events
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *tenants-stream
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan", "dynamodb:PartiQLUpdate"]
                Resource: *tenants-arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: *ledger-arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:UpdateItem", "dynamodb:PartiQLInsert"]
                Resource: &sms-arn !If [CreateSms, !GetAtt SmsTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingSmsTable}"]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/ByTenant", {Name: *sms-table}]
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: !GetAtt SmsQueue.Arn

  UpdateTenantStatusLogs:
    Type: AWS::Logs::LogGroup
    Condition: Rentals
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-UpdateTenantStatus
      RetentionInDays: *log-days

  SendPaymentReminderRole:
    Type: AWS::IAM::Role
    Condition: Rentals
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
        - *write-events
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan", "dynamodb:PartiQLUpdate"]
                Resource: *tenants-arn
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*", {Name: *tenants-table}]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem"]
                Resource: *ledger-arn
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/Flagged", {Name: *ledger-table}]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:UpdateItem", "dynamodb:PartiQLInsert"]
                Resource: *sms-arn
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:Scan"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/ByTenant", {Name: *sms-table}]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/Unsent", {Name: *sms-table}]
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: !GetAtt SmsQueue.Arn
              - Effect: Allow
                Action: ["sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                Resource: !GetAtt ReminderQueue.Arn
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-SendPaymentReminder

  SendPaymentReminderLogs:
    Type: AWS::Logs::LogGroup
    Condition: Rentals
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-SendPaymentReminder
      RetentionInDays: *log-days

  SendSmsRole:
    Type: AWS::IAM::Role
    Condition: Rentals
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: &read-queue ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                Resource: !GetAtt SmsQueue.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:PartiQLUpdate"]
                Resource: *sms-arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: *tenants-arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
                Resource: *ledger-arn
              # A phone number has no ARN, so allow everything and then deny every topic.
              - Effect: Allow
                Action: ["sns:Publish", "sns:CheckIfPhoneNumberIsOptedOut"]
                Resource: "*"
              - Effect: Deny
                Action: ["sns:Publish"]
                Resource: !Sub arn:${AWS::Partition}:sns:*:*:*
              # SNS makes these calls to End User Messaging in the caller's name.
              - Effect: Allow
                Action: ["sms-voice:SendTextMessage", "sms-voice:DescribeOptedOutNumbers"]
                Resource: "*"
                Condition: {StringEquals: {"aws:CalledViaLast": sns.amazonaws.com}}

  SendSmsLogs:
    Type: AWS::Logs::LogGroup
    Condition: Rentals
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-SendSms
      RetentionInDays: *log-days

  # ---- Chat --------------------------------------------------------------------------------------

  FanOutMessage:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      Description: Copies each message to its chat's members.
      FunctionName: !Sub ${AWS::StackName}-FanOutMessage
      CodeUri: functions/fan_out_message
      Role: !GetAtt FanOutMessageRole.Arn
      LoggingConfig: {LogGroup: !Ref FanOutMessageLogs}
      MemorySize: 1024
      Environment:
        Variables:
          <<: &fan-out-settings
            CHATS_TABLE: &chats-table !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
            USERS_TABLE: &users-table !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
            INBOX_TABLE: &inbox-table !If [CreateInbox, !Ref InboxTable, !Ref ExistingInboxTable]
            DELIVERIES_TABLE: &deliveries-table !If [CreateDeliveries, !Ref DeliveriesTable, !Ref ExistingDeliveriesTable]
            FAN_OUT_QUEUE: !Ref FanOutQueue
            EVENT_BUS_NAME: !Ref EventBusName
            ACCOUNTS_TABLE: !If [ServeChat, &accounts-table !If [CreateAccounts, !Ref AccountsTable, !Ref ExistingAccountsTable], ""]
            HAS_DEVICES: !If [ServeChat, "true", ""]
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: &chats-stream !If [CreateChats, !GetAtt ChatsTable.StreamArn, !Ref ExistingChatsStreamArn]
            <<: *stream-settings
            BatchSize: 100
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SortKey":{"S":[{"prefix":"message_"}]}}}}'
                - Pattern: '{"dynamodb":{"Keys":{"SortKey":{"S":["config",{"prefix":"member_"}]}}}}'

  FanOutMessageRole:
    Type: AWS::IAM::Role
    Condition: Chat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
        - !Ref FanOutAccess
        - *write-events
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *chats-stream
              # DynamoDB's clock, for a message that a redrive has read.
              - Effect: Allow
                Action: ["dynamodb:GetItem"]
                Resource: &chats-arn !If [CreateChats, !GetAtt ChatsTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingChatsTable}"]

  FanOutMessageLogs:
    Type: AWS::Logs::LogGroup
    Condition: Chat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-FanOutMessage
      RetentionInDays: *log-days

  ContinueFanOut:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      Description: Does the fan-out that is too large for the stream, a job at a time.
      FunctionName: !Sub ${AWS::StackName}-ContinueFanOut
      CodeUri: functions/continue_fan_out
      Role: !GetAtt ContinueFanOutRole.Arn
      LoggingConfig: {LogGroup: !Ref ContinueFanOutLogs}
      MemorySize: 1024
      Environment:
        Variables:
          <<: *fan-out-settings
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt FanOutQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref FanOutConcurrency}

  ContinueFanOutRole:
    Type: AWS::IAM::Role
    Condition: Chat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
        - !Ref FanOutAccess
        - *write-events
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-queue
                Resource: !GetAtt FanOutQueue.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchWriteItem"]
                Resource: *chats-arn

  ContinueFanOutLogs:
    Type: AWS::Logs::LogGroup
    Condition: Chat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-ContinueFanOut
      RetentionInDays: *log-days

  EmptyClearedThread:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      Description: Removes the words of the copies that a user has cleared.
      FunctionName: !Sub ${AWS::StackName}-EmptyClearedThread
      CodeUri: functions/empty_cleared_thread
      Role: !GetAtt EmptyClearedThreadRole.Arn
      LoggingConfig: {LogGroup: !Ref EmptyClearedThreadLogs}
      Environment:
        Variables:
          INBOX_TABLE: *inbox-table
          FAN_OUT_QUEUE: !Ref FanOutQueue
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: &inbox-stream !If [CreateInbox, !GetAtt InboxTable.StreamArn, !Ref ExistingInboxStreamArn]
            <<: *stream-settings
            BatchSize: 100
            FilterCriteria:
              Filters:
                # Only a cleared thread's `latest` ends so.
                - Pattern: '{"eventName":["INSERT","MODIFY"],"dynamodb":{"Keys":{"PK":{"S":[{"prefix":"inbox#"}]}},"NewImage":{"latest":{"S":[{"suffix":" ~"}]}}}}'

  EmptyClearedThreadRole:
    Type: AWS::IAM::Role
    Condition: Chat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *inbox-stream
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate"]
                Resource: &inbox-arn !If [CreateInbox, !GetAtt InboxTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingInboxTable}"]
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: !GetAtt FanOutQueue.Arn

  EmptyClearedThreadLogs:
    Type: AWS::Logs::LogGroup
    Condition: Chat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-EmptyClearedThread
      RetentionInDays: *log-days

  # Chats, members and messages.
  ChatsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateChats
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions:
        - {AttributeName: PartitionKey, AttributeType: S}
        - {AttributeName: SortKey, AttributeType: S}
      KeySchema: [{AttributeName: PartitionKey, KeyType: HASH}, {AttributeName: SortKey, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: !Ref ChatsIndex
          KeySchema: [{AttributeName: SortKey, KeyType: HASH}, {AttributeName: PartitionKey, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Each user's threads, and their copies of messages.
  InboxTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateInbox
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: recency, AttributeType: S}
        - {AttributeName: unread, AttributeType: S}
        - {AttributeName: user, AttributeType: S}
        - {AttributeName: revisedAt, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: Recent
          KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: recency, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
        - IndexName: Unread
          KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: unread, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: Changes
          KeySchema: [{AttributeName: user, KeyType: HASH}, {AttributeName: revisedAt, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Each message's latest version, and who receives it.
  DeliveriesTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateDeliveries
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  FanOutAccess:
    Type: AWS::IAM::ManagedPolicy
    Condition: Chat
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem", "dynamodb:Query"]
            Resource: *chats-arn
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem"]
            Resource: &users-arn !If [CreateUsers, !GetAtt UsersTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingUsersTable}"]
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate", "dynamodb:BatchWriteItem"]
            Resource: *inbox-arn
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate", "dynamodb:PutItem"]
            Resource: &deliveries-arn !If [CreateDeliveries, !GetAtt DeliveriesTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingDeliveriesTable}"]
          # Notices for devices, to all but erased users.
          - !If
            - ServeChat
            - Effect: Allow
              Action: ["dynamodb:BatchGetItem"]
              Resource: &accounts-arn !If [CreateAccounts, !GetAtt AccountsTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingAccountsTable}"]
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: ["sqs:SendMessage"]
            Resource: !GetAtt FanOutQueue.Arn

  FanOutQueue:
    Type: AWS::SQS::Queue
    Condition: Chat
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt FanOutDeadLetters.Arn, maxReceiveCount: 400}

  FanOutDeadLetters:
    Type: AWS::SQS::Queue
    Condition: Chat
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # ---- Trips -------------------------------------------------------------------------------------

  PropagateTrip:
    Type: AWS::Serverless::Function
    Condition: Trips
    Properties:
      Description: Carries a trip's changes to its collaborators, and cascades its deletion.
      FunctionName: !Sub ${AWS::StackName}-PropagateTrip
      CodeUri: functions/propagate_trip
      Role: !GetAtt PropagateTripRole.Arn
      LoggingConfig: {LogGroup: !Ref PropagateTripLogs}
      Environment:
        Variables:
          TRIPS_TABLE: &trips-table !If [CreateTrips, !Ref TripsTable, !Ref ExistingTripsTable]
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: &trips-stream !If [CreateTrips, !GetAtt TripsTable.StreamArn, !Ref ExistingTripsStreamArn]
            <<: *stream-settings
            BatchSize: 100
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":["config"]}}}}'

  PropagateTripRole:
    Type: AWS::IAM::Role
    Condition: Trips
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *trips-stream
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:PartiQLUpdate", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem", "dynamodb:ConditionCheckItem"]
                Resource: &trips-arn !If [CreateTrips, !GetAtt TripsTable.Arn, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTripsTable}"]

  PropagateTripLogs:
    Type: AWS::Logs::LogGroup
    Condition: Trips
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-PropagateTrip
      RetentionInDays: *log-days

  # Trips, their entries, and each collaborator's copy of a trip.
  TripsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateTrips
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  # ---- People, for chat and trips ----------------------------------------------------------------

  EraseAccount:
    Type: AWS::Serverless::Function
    Condition: People
    Properties:
      Description: Erases an account, a step at a time, and tells devices of a changed profile.
      FunctionName: !Sub ${AWS::StackName}-EraseAccount
      CodeUri: functions/erase_account
      Role: !GetAtt EraseAccountRole.Arn
      LoggingConfig: {LogGroup: !Ref EraseAccountLogs}
      # Each step queues the next, and the steps are finite.
      RecursiveLoop: Allow
      Environment:
        Variables:
          <<: &people-settings
            ENABLE_CHAT: !Ref EnableChat
            ENABLE_TRIPS: !Ref EnableTrips
            ACCOUNTS_TABLE: *accounts-table
            USERS_TABLE: *users-table
            USERS_INDEX: !Ref UsersIndex
            CHATS_TABLE: !If [Chat, *chats-table, ""]
            CHATS_INDEX: !Ref ChatsIndex
            INBOX_TABLE: !If [Chat, *inbox-table, ""]
            DELIVERIES_TABLE: !If [Chat, *deliveries-table, ""]
            TRIPS_TABLE: !If [Trips, *trips-table, ""]
            ERASE_QUEUE: !Ref EraseQueue
          FAN_OUT_QUEUE: !If [Chat, !Ref FanOutQueue, ""]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EraseQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  EraseAccountRole:
    Type: AWS::IAM::Role
    Condition: People
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
        - !Ref ScrubFailures
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility", "sqs:SendMessage"]
                Resource: !GetAtt EraseQueue.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:Scan", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem"]
                Resource: *accounts-arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem"]
                Resource: *users-arn
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${UsersIndex}", {Name: *users-table}]
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:BatchWriteItem", "dynamodb:BatchGetItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"]
                  Resource: *chats-arn
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:Query"]
                  Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${ChatsIndex}", {Name: *chats-table}]
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:Query", "dynamodb:BatchWriteItem", "dynamodb:PutItem"]
                  Resource: *inbox-arn
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["sqs:SendMessage"]
                  Resource: !GetAtt FanOutQueue.Arn
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:UpdateItem", "dynamodb:BatchGetItem", "dynamodb:PutItem"]
                  Resource: *deliveries-arn
                - !Ref AWS::NoValue
              - !If
                - Trips
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem"]
                  Resource: *trips-arn
                - !Ref AWS::NoValue

  EraseAccountLogs:
    Type: AWS::Logs::LogGroup
    Condition: People
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-EraseAccount
      RetentionInDays: *log-days

  # Profiles, friendships and blocks.
  UsersTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateUsers
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      AttributeDefinitions:
        - {AttributeName: PartitionKey, AttributeType: S}
        - {AttributeName: SortKey, AttributeType: S}
      KeySchema: [{AttributeName: PartitionKey, KeyType: HASH}, {AttributeName: SortKey, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: !Ref UsersIndex
          KeySchema: [{AttributeName: SortKey, KeyType: HASH}, {AttributeName: PartitionKey, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Usernames' owners, friend requests, stories and open sockets. It outlasts turning the API off.
  AccountsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateAccounts
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      <<: *table-settings
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  EraseQueue:
    Type: AWS::SQS::Queue
    Condition: People
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt EraseDeadLetters.Arn, maxReceiveCount: 400}

  EraseDeadLetters:
    Type: AWS::SQS::Queue
    Condition: People
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # ---- HTTP API ----------------------------------------------------------------------------------

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolName: !Ref AWS::StackName
      AdminCreateUserConfig: {AllowAdminCreateUserOnly: true}
      UsernameConfiguration: {CaseSensitive: false}

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: CreateUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolId: !Ref UserPool
      ExplicitAuthFlows: [ALLOW_USER_SRP_AUTH, ALLOW_ADMIN_USER_PASSWORD_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
      PreventUserExistenceErrors: ENABLED

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: ServeApi
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      CorsConfiguration: !If
        - AllowCors
        - AllowOrigins: !Split [",", !Ref CorsOrigins]
          AllowMethods: [GET, POST, PUT, DELETE]
          AllowHeaders: [authorization, content-type, idempotency-key, if-match, if-none-match]
          ExposeHeaders: [etag]
          MaxAge: 3600
        - !Ref AWS::NoValue

  HttpStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ApiRateLimit, ThrottlingBurstLimit: !Ref ApiBurstLimit}

  HttpAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      Name: jwt
      AuthorizerType: JWT
      IdentitySource: [$request.header.Authorization]
      JwtConfiguration:
        Issuer: !If [UseCognito, !Sub ["https://cognito-idp.${AWS::Region}.amazonaws.com/${Pool}", {Pool: &user-pool !If [CreateUserPool, !Ref UserPool, !Ref ExistingUserPoolId]}], !Ref JwtIssuer]
        Audience: [!If [UseCognito, !If [CreateUserPool, !Ref UserPoolClient, !Ref ExistingUserPoolClientId], !Ref JwtAudience]]

  HttpIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Api.Arn
      PayloadFormatVersion: "2.0"

  # One route for each method. ANY would also put browsers' preflight requests behind the token.
  HttpGetRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: GET /{proxy+}
      AuthorizationType: JWT
      AuthorizerId: !Ref HttpAuthorizer
      Target: !Sub integrations/${HttpIntegration}

  HttpPostRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: POST /{proxy+}
      AuthorizationType: JWT
      AuthorizerId: !Ref HttpAuthorizer
      Target: !Sub integrations/${HttpIntegration}

  HttpPutRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: PUT /{proxy+}
      AuthorizationType: JWT
      AuthorizerId: !Ref HttpAuthorizer
      Target: !Sub integrations/${HttpIntegration}

  HttpDeleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: DELETE /{proxy+}
      AuthorizationType: JWT
      AuthorizerId: !Ref HttpAuthorizer
      Target: !Sub integrations/${HttpIntegration}

  Api:
    Type: AWS::Serverless::Function
    Condition: ServeApi
    Properties:
      Description: Serves every route of the HTTP API.
      FunctionName: !Sub ${AWS::StackName}-Api
      CodeUri: functions/api
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      MemorySize: 1024
      Timeout: 29
      Environment:
        Variables:
          <<: *people-settings
          PROFILE_FIELDS: !If [CreateUsers, "*,", !Sub "${ProfileFields},"]

  ApiRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: *accounts-arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: *users-arn
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${UsersIndex}", {Name: *users-table}]
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:PartiQLInsert", "dynamodb:ConditionCheckItem"]
                  Resource: *chats-arn
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:Query"]
                  Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${ChatsIndex}", {Name: *chats-table}]
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:UpdateItem", "dynamodb:PutItem"]
                  Resource: *inbox-arn
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:Query"]
                  Resource: !Sub ["arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*", {Name: *inbox-table}]
                - !Ref AWS::NoValue
              - !If
                - Chat
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate", "dynamodb:PutItem"]
                  Resource: *deliveries-arn
                - !Ref AWS::NoValue
              - !If
                - Trips
                - Effect: Allow
                  Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                  Resource: *trips-arn
                - !Ref AWS::NoValue
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: !GetAtt EraseQueue.Arn

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-Api
      RetentionInDays: *log-days

  ApiPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeApi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Api
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  FanOutStory:
    Type: AWS::Serverless::Function
    Condition: ServeChat
    Properties:
      Description: Copies each story to its author's friends, and takes a deleted one back.
      FunctionName: !Sub ${AWS::StackName}-FanOutStory
      CodeUri: functions/fan_out_story
      Role: !GetAtt FanOutStoryRole.Arn
      LoggingConfig: {LogGroup: !Ref FanOutStoryLogs}
      Environment:
        Variables:
          ACCOUNTS_TABLE: *accounts-table
          USERS_TABLE: *users-table
          INBOX_TABLE: *inbox-table
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: &accounts-stream !If [CreateAccounts, !GetAtt AccountsTable.StreamArn, !Ref ExistingAccountsStreamArn]
            <<: *stream-settings
            BatchSize: 100
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT","MODIFY"],"dynamodb":{"Keys":{"PK":{"S":[{"prefix":"story#"}]}}}}'

  FanOutStoryRole:
    Type: AWS::IAM::Role
    Condition: ServeChat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *accounts-stream
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query"]
                Resource: *accounts-arn
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:BatchGetItem"]
                Resource: *users-arn
              - Effect: Allow
                Action: ["dynamodb:BatchWriteItem"]
                Resource: *inbox-arn

  FanOutStoryLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeChat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-FanOutStory
      RetentionInDays: *log-days

  # ---- Live push ---------------------------------------------------------------------------------

  SocketApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: ServeChat
    Properties:
      Name: !Sub ${AWS::StackName}-live
      ProtocolType: WEBSOCKET
      RouteSelectionExpression: $request.body.action

  # Leave its execution logging off: that would record the query string, which holds the token.
  SocketStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: ServeChat
    DependsOn: [SocketConnectRoute, SocketDisconnectRoute]
    Properties:
      ApiId: !Ref SocketApi
      StageName: live
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ApiRateLimit, ThrottlingBurstLimit: !Ref ApiBurstLimit}

  SocketAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: ServeChat
    Properties:
      ApiId: !Ref SocketApi
      Name: jwt
      AuthorizerType: REQUEST
      IdentitySource: [route.request.querystring.token]
      AuthorizerUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${AuthorizeSocket.Arn}/invocations

  SocketIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: ServeChat
    Properties:
      ApiId: !Ref SocketApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${TrackSocket.Arn}/invocations

  SocketConnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeChat
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $connect
      AuthorizationType: CUSTOM
      AuthorizerId: !Ref SocketAuthorizer
      Target: !Sub integrations/${SocketIntegration}

  SocketDisconnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeChat
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $disconnect
      Target: !Sub integrations/${SocketIntegration}

  AuthorizeSocket:
    Type: AWS::Serverless::Function
    Condition: ServeChat
    Properties:
      Description: Checks the token of a WebSocket that asks to connect.
      FunctionName: !Sub ${AWS::StackName}-AuthorizeSocket
      CodeUri: functions/authorize_socket
      Role: !GetAtt AuthorizeSocketRole.Arn
      LoggingConfig: {LogGroup: !Ref AuthorizeSocketLogs}
      Timeout: 29
      Layers: [!Ref TokenLayer]
      Environment:
        Variables:
          ACCOUNTS_TABLE: *accounts-table
          JWT_ISSUER: !If [UseCognito, !Sub ["https://cognito-idp.${AWS::Region}.amazonaws.com/${Pool}", {Pool: *user-pool}], !Ref JwtIssuer]
          JWT_AUDIENCE: !If [UseCognito, !If [CreateUserPool, !Ref UserPoolClient, !Ref ExistingUserPoolClientId], !Ref JwtAudience]
          JWT_PROVIDER_URL: !If
            - UseCognito
            - !If
              - OnAws
              - !Sub ["https://cognito-idp.${AWS::Region}.amazonaws.com/${Pool}", {Pool: *user-pool}]
              - !Sub ["${EndpointUrl}/${Pool}", {Pool: *user-pool}]
            - !Ref JwtIssuer

  AuthorizeSocketRole:
    Type: AWS::IAM::Role
    Condition: ServeChat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem"]
                Resource: *accounts-arn

  AuthorizeSocketLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeChat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-AuthorizeSocket
      RetentionInDays: *log-days

  AuthorizeSocketPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeChat
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref AuthorizeSocket
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/authorizers/${SocketAuthorizer}

  TrackSocket:
    Type: AWS::Serverless::Function
    Condition: ServeChat
    Properties:
      Description: Keeps the list of each user's open WebSockets.
      FunctionName: !Sub ${AWS::StackName}-TrackSocket
      CodeUri: functions/track_socket
      Role: !GetAtt TrackSocketRole.Arn
      LoggingConfig: {LogGroup: !Ref TrackSocketLogs}
      Timeout: 29
      Environment:
        Variables:
          ACCOUNTS_TABLE: *accounts-table

  TrackSocketRole:
    Type: AWS::IAM::Role
    Condition: ServeChat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:UpdateItem"]
                Resource: *accounts-arn

  TrackSocketLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeChat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-TrackSocket
      RetentionInDays: *log-days

  TrackSocketPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeChat
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref TrackSocket
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/*

  PushMessage:
    Type: AWS::Serverless::Function
    Condition: ServeChat
    Properties:
      Description: Tells open WebSockets what has changed for their user.
      FunctionName: !Sub ${AWS::StackName}-PushMessage
      CodeUri: functions/push_message
      Role: !GetAtt PushMessageRole.Arn
      LoggingConfig: {LogGroup: !Ref PushMessageLogs}
      Environment:
        Variables:
          INBOX_TABLE: *inbox-table
          ACCOUNTS_TABLE: *accounts-table
          AWS_ENDPOINT_URL_APIGATEWAYMANAGEMENTAPI: !If
            - OnAws
            - !Sub https://${SocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${SocketStage}
            - !Sub ${EndpointUrl}/_aws/execute-api/${SocketApi}/${SocketStage}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: *inbox-stream
            <<: *stream-settings
            BatchSize: 1000
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT","MODIFY"],"dynamodb":{"Keys":{"PK":{"S":[{"prefix":"thread#"},{"prefix":"inbox#"},{"prefix":"notices#"}]}}}}'

  PushMessageRole:
    Type: AWS::IAM::Role
    Condition: ServeChat
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *inbox-stream
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate"]
                Resource: *inbox-arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:UpdateItem"]
                Resource: *accounts-arn
              - Effect: Allow
                Action: ["execute-api:ManageConnections"]
                Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/${SocketStage}/*/@connections/*

  PushMessageLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeChat
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-PushMessage
      RetentionInDays: *log-days

  PushTrip:
    Type: AWS::Serverless::Function
    Condition: PushTrips
    Properties:
      Description: Leaves each collaborator's devices a notice of a trip's change.
      FunctionName: !Sub ${AWS::StackName}-PushTrip
      CodeUri: functions/push_trip
      Role: !GetAtt PushTripRole.Arn
      LoggingConfig: {LogGroup: !Ref PushTripLogs}
      Environment:
        Variables:
          TRIPS_TABLE: *trips-table
          ACCOUNTS_TABLE: *accounts-table
          INBOX_TABLE: *inbox-table
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: *trips-stream
            <<: *stream-settings
            BatchSize: 1000
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SK":{"S":[{"anything-but":["config"]}]}}}}'

  PushTripRole:
    Type: AWS::IAM::Role
    Condition: PushTrips
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref WriteFailures
        - *table-keys
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: *read-stream
                Resource: *trips-stream
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem"]
                Resource: *trips-arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem"]
                Resource: *accounts-arn
              - Effect: Allow
                Action: ["dynamodb:BatchWriteItem"]
                Resource: *inbox-arn

  PushTripLogs:
    Type: AWS::Logs::LogGroup
    Condition: PushTrips
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-PushTrip
      RetentionInDays: *log-days

  # ---- Shared: layers, the failure bucket and policies -------------------------------------------

  # layers/build.py says what is in each layer.
  SharedLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile}
    Properties:
      LayerName: !Sub ${AWS::StackName}-shared
      ContentUri: layers
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]
      RetentionPolicy: Delete

  Arm64Layer:
    Type: AWS::Serverless::LayerVersion
    Condition: OnArm64
    Metadata: {BuildMethod: makefile, BuildArchitecture: arm64}
    Properties:
      LayerName: !Sub ${AWS::StackName}-arm64
      ContentUri: layers
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  X86Layer:
    Type: AWS::Serverless::LayerVersion
    Condition: OnX86
    Metadata: {BuildMethod: makefile}
    Properties:
      LayerName: !Sub ${AWS::StackName}-x86-64
      ContentUri: layers
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  TokenLayer:
    Type: AWS::Serverless::LayerVersion
    Condition: ServeChat
    Metadata: {BuildMethod: makefile}
    Properties:
      LayerName: !Sub ${AWS::StackName}-tokens
      ContentUri: layers
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64, x86_64]
      RetentionPolicy: Delete

  # Records that we set aside, and batches that Lambda gave up on. Entries stay until dealt with.
  FailureBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  WriteLogs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/aws/lambda/${AWS::StackName}-*

  WriteFailures:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            # Lambda's on-failure destination needs the listing. The pin guards against a
            # deleted bucket whose name another account has taken.
            Action: ["s3:PutObject", "s3:ListBucket"]
            Resource: [!GetAtt FailureBucket.Arn, !Sub "${FailureBucket.Arn}/*"]
            Condition: {StringEquals: {"s3:ResourceAccount": !Ref AWS::AccountId}}

  # An erasure takes the person's records out of the failures.
  ScrubFailures:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["s3:GetObject", "s3:DeleteObject"]
            Resource: !Sub ${FailureBucket.Arn}/*

  WriteEvents:
    Type: AWS::IAM::ManagedPolicy
    Condition: PublishEvents
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["events:PutEvents"]
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBusName}

  UseTableKeys:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasTableKeys
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["kms:Decrypt"]
            Resource: !Split [",", !Ref TableKeyArns]
            Condition: {StringLike: {"kms:ViaService": "dynamodb.*.amazonaws.com"}}

  # ---- Alarms. docs/alarms.md says what to do about each -----------------------------------------

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: MailAlarms
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  # Finds mappings that have stopped, and batches that Lambda gave up on. List a new mapping here,
  # and its stream in the role below.
  WatchMappings:
    Type: AWS::Serverless::Function
    Properties:
      Description: Checks that Lambda is still giving the other functions their work.
      FunctionName: !Sub ${AWS::StackName}-WatchMappings
      CodeUri: functions/watch_mappings
      Role: !GetAtt WatchMappingsRole.Arn
      LoggingConfig: {LogGroup: !Ref WatchMappingsLogs}
      MemorySize: 256
      Environment:
        Variables:
          MAPPINGS: !Join
            - ","
            - &watched-mappings
              - !If [Rentals, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${UpdatePropertyStatusStream}", !Ref AWS::NoValue]
              - !If [Rentals, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${UpdateTenantStatusStream}", !Ref AWS::NoValue]
              - !If [Rentals, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${SendPaymentReminderQueue}", !Ref AWS::NoValue]
              - !If [Rentals, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${SendSmsQueue}", !Ref AWS::NoValue]
              - !If [Chat, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${FanOutMessageStream}", !Ref AWS::NoValue]
              - !If [Chat, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${ContinueFanOutQueue}", !Ref AWS::NoValue]
              - !If [Chat, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${EmptyClearedThreadStream}", !Ref AWS::NoValue]
              - !If [Trips, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${PropagateTripStream}", !Ref AWS::NoValue]
              - !If [People, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${EraseAccountQueue}", !Ref AWS::NoValue]
              - !If [ServeChat, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${FanOutStoryStream}", !Ref AWS::NoValue]
              - !If [ServeChat, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${PushMessageStream}", !Ref AWS::NoValue]
              - !If [PushTrips, !Sub "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:event-source-mapping:${PushTripStream}", !Ref AWS::NoValue]
      Events:
        Timer:
          Type: Schedule
          Properties:
            Schedule: rate(5 minutes)
            State: !If [OnAws, ENABLED, DISABLED]  # alarms ring only on AWS

  WatchMappingsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *for-lambda
      ManagedPolicyArns:
        - !Ref WriteLogs
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["lambda:GetEventSourceMapping"]
                Resource: *watched-mappings
              - Effect: Allow
                Action: ["dynamodb:DescribeStream"]
                Resource:
                  - !If [Rentals, *tenants-stream, !Ref AWS::NoValue]
                  - !If [Chat, *chats-stream, !Ref AWS::NoValue]
                  - !If [Chat, *inbox-stream, !Ref AWS::NoValue]
                  - !If [Trips, *trips-stream, !Ref AWS::NoValue]
                  - !If [ServeChat, *accounts-stream, !Ref AWS::NoValue]
              - Effect: Allow
                Action: ["s3:ListBucket"]
                Resource: !GetAtt FailureBucket.Arn

  WatchMappingsLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-WatchMappings
      RetentionInDays: *log-days

  WatchFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: WatchMappings has not finished a check in 15 minutes. Run afterwrite logs WatchMappings.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: finished, Expression: m1 - m2}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 300, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Invocations, Dimensions: [{Name: FunctionName, Value: !Ref WatchMappings}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 300, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref WatchMappings}]}}}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: 3
      TreatMissingData: breaching

  # Two checks, because a deploy pauses a mapping for a moment.
  StoppedMappingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function is not being given its records or jobs. Run afterwrite status.
      <<: &any-count
        AlarmActions: [!Ref AlarmTopic]
        Namespace: afterwrite
        Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
        Statistic: Sum
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
      MetricName: StoppedMappings
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2

  AbandonedBatchAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda gave up on a batch. Run afterwrite failures list.
      <<: *any-count
      MetricName: AbandonedBatches
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 1

  # An error is dated at its invocation's start, up to 15 minutes before it is reported.
  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function crashed or timed out. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - !If [Rentals, {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SendPaymentReminder}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SendSms}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m6, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m7, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ContinueFanOut}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m8, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref EmptyClearedThread}]}}}, !Ref AWS::NoValue]
        - !If [Trips, {Id: m9, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}, !Ref AWS::NoValue]
        - !If [People, {Id: m10, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref EraseAccount}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 20
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching

  StreamLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A stream function is over five minutes behind. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - !If [Rentals, {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref EmptyClearedThread}]}}}, !Ref AWS::NoValue]
        - !If [Trips, {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m6, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m7, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}, !Ref AWS::NoValue]
        - !If [PushTrips, {Id: m8, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref PushTrip}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  FailureDeliveryAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda could not store a failed batch. Run afterwrite verify --repair.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - !If [Rentals, {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref EmptyClearedThread}]}}}, !Ref AWS::NoValue]
        - !If [Trips, {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m6, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m7, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}, !Ref AWS::NoValue]
        - !If [PushTrips, {Id: m8, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref PushTrip}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  BugsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A record or a job met a bug. Run afterwrite failures list.
      <<: *any-count
      MetricName: Bugs
      Period: 60
      EvaluationPeriods: 20
      DatapointsToAlarm: 1

  SetAsideAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A record or a job was set aside. Run afterwrite failures list.
      <<: *any-count
      MetricName: SetAside
      Period: 60
      EvaluationPeriods: 1

  RetryingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work keeps being retried. Run afterwrite status.
      <<: *any-count
      MetricName: Retried
      Period: 60
      EvaluationPeriods: 15
      DatapointsToAlarm: 3

  # Quiet hours hold a text in its queue for a night.
  SmsBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: A text has been queued for a day. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt SmsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 86400
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  JobBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A queued job is over an hour old. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - !If [Chat, {Id: m1, ReturnData: false, MetricStat: {Period: 300, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage, Dimensions: [{Name: QueueName, Value: !GetAtt FanOutQueue.QueueName}]}}}, !Ref AWS::NoValue]
        - !If [People, {Id: m2, ReturnData: false, MetricStat: {Period: 300, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage, Dimensions: [{Name: QueueName, Value: !GetAtt EraseQueue.QueueName}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m3, ReturnData: false, MetricStat: {Period: 300, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage, Dimensions: [{Name: QueueName, Value: !GetAtt ReminderQueue.QueueName}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  # SQS leaves a job out of the age above once it has been received three times. Such a job is
  # counted by the function that puts it off.
  LateJobsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job is still being put off after an hour, or a text after a day. Run afterwrite status.
      <<: *any-count
      MetricName: LateJobs
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 1

  # It counts dead letters, because their age is lost once they have been listed three times. It
  # clears for ten minutes before noon UTC, so that it rings again on each day that they wait.
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job or a reminder run used up its retries, and expires within 14 days. Run afterwrite failures list.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: daily, Expression: "IF(HOUR(worst) == 11 AND MINUTE(worst) >= 50, 0, worst)"}
        - {Id: worst, ReturnData: false, Expression: MAX(METRICS())}
        - !If [Rentals, {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt ScheduleDeadLetters.QueueName}]}}}, !Ref AWS::NoValue]
        - !If [Rentals, {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt SmsDeadLetters.QueueName}]}}}, !Ref AWS::NoValue]
        - !If [Chat, {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt FanOutDeadLetters.QueueName}]}}}, !Ref AWS::NoValue]
        - !If [People, {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt EraseDeadLetters.QueueName}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  UnknownTextsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: A text may or may not have been sent. Run afterwrite sms list --status unknown.
      <<: *any-count
      MetricName: UnknownTexts
      Period: 60
      EvaluationPeriods: 1

  FailedTextsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: A text could not be sent. Run afterwrite sms list --status failed.
      <<: *any-count
      MetricName: FailedTexts
      Period: 60
      EvaluationPeriods: 1

  SendingPausedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: SNS keeps failing, so texts wait. Run afterwrite status.
      <<: *any-count
      MetricName: SendingPaused
      Period: 300
      EvaluationPeriods: 1

  # SNS reports these two for the whole account and region.
  UndeliveredTextsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: SNS accepted texts that did not arrive. Run afterwrite doctor.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SNS
      MetricName: NumberOfNotificationsFailed
      Dimensions: [{Name: PhoneNumber, Value: PhoneNumberDirect}]
      Statistic: Sum
      Period: 300
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching

  SmsSpendAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Rentals
    Properties:
      AlarmDescription: The month's texts are nearing SNS's spend limit. Run afterwrite doctor.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/SNS
      MetricName: SMSMonthToDateSpentUSD
      Statistic: Maximum
      Period: 300
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref SmsSpendAlarmDollars
      EvaluationPeriods: 1
      TreatMissingData: ignore

  MissedReminderRunAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: WatchReminders
    Properties:
      AlarmDescription: No reminder run has finished in time. Run afterwrite reminders.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: ReminderRuns
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: !Ref ReminderAlarmHours
      TreatMissingData: breaching

  # An alarm takes at most ten metrics, so the API's functions have their own.
  ApiFunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: A function of the API crashed or timed out. Run afterwrite logs.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref Api}]}}}
        - !If [ServeChat, {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref AuthorizeSocket}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref TrackSocket}]}}}, !Ref AWS::NoValue]
        - !If [ServeChat, {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}, !Ref AWS::NoValue]
        - !If [PushTrips, {Id: m6, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PushTrip}]}}}, !Ref AWS::NoValue]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 5
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching

  ApiServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: The HTTP API keeps answering 5xx. Run afterwrite logs Api.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref HttpApi}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  FailedPushesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeChat
    Properties:
      AlarmDescription: Pushes keep being dropped. Run afterwrite logs.
      <<: *any-count
      MetricName: FailedPushes
      Period: 60
      EvaluationPeriods: 3

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: WithDashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 8, "properties": {"title": "Stream lag (ms)", "region": "${AWS::Region}", "stat": "Sum",
              "metrics": [[{"expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"IteratorAge\" ${AWS::StackName}', 'Maximum', 60)"}]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum",
              "metrics": [[{"expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"Errors\" ${AWS::StackName}', 'Sum', 60)"}]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Queue depth", "region": "${AWS::Region}", "stat": "Sum",
              "metrics": [[{"expression": "SEARCH('{AWS/SQS,QueueName} MetricName=\"ApproximateNumberOfMessagesVisible\" ${AWS::StackName}', 'Maximum', 60)"}]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Records", "region": "${AWS::Region}", "stat": "Sum",
              "metrics": [["afterwrite", "Handled", "service", "${AWS::StackName}"], ["afterwrite", "Retried", "service", "${AWS::StackName}"], ["afterwrite", "SetAside", "service", "${AWS::StackName}"], ["afterwrite", "Bugs", "service", "${AWS::StackName}"]]}}
            ${RentalsWidgets}
          ]}
        - RentalsWidgets: !If
            - Rentals
            - !Sub |
              ,{"type": "metric", "width": 8, "properties": {"title": "Texts", "region": "${AWS::Region}", "stat": "Sum",
                "metrics": [["afterwrite", "SentTexts", "service", "${AWS::StackName}"], ["afterwrite", "SuppressedTexts", "service", "${AWS::StackName}"], ["afterwrite", "FailedTexts", "service", "${AWS::StackName}"], ["afterwrite", "UnknownTexts", "service", "${AWS::StackName}"]]}},
              {"type": "metric", "width": 8, "properties": {"title": "Rentals", "region": "${AWS::Region}", "stat": "Sum",
                "metrics": [["afterwrite", "ReminderRuns", "service", "${AWS::StackName}"], ["afterwrite", "DoubleLets", "service", "${AWS::StackName}"]]}}
            - ""

Outputs:
  TenantsTable:
    Condition: Rentals
    Value: *tenants-table
  LedgerTable:
    Condition: Rentals
    Value: *ledger-table
  SmsTable:
    Condition: Rentals
    Value: *sms-table
  ChatsTable:
    Condition: Chat
    Value: *chats-table
  InboxTable:
    Condition: Chat
    Value: *inbox-table
  DeliveriesTable:
    Condition: Chat
    Value: *deliveries-table
  TripsTable:
    Condition: Trips
    Value: *trips-table
  UsersTable:
    Condition: People
    Value: *users-table
  AccountsTable:
    Condition: People
    Value: *accounts-table
  ApiUrl:
    Condition: ServeApi
    Value: !If [OnAws, !GetAtt HttpApi.ApiEndpoint, !Sub "${EndpointUrl}/_aws/execute-api/${HttpApi}"]
  WebSocketUrl:
    Condition: ServeChat
    Value: !If
      - OnAws
      - !Sub ${SocketApi.ApiEndpoint}/${SocketStage}
      # The added "http" keeps the Select in range on AWS too, where EndpointUrl is empty.
      - !Sub ["ws${Rest}/_aws/execute-api/${SocketApi}/${SocketStage}", {Rest: !Select [1, !Split [http, !Sub "${EndpointUrl}http"]]}]
  UserPoolId:
    Condition: UseCognito
    Value: *user-pool
  UserPoolClientId:
    Condition: UseCognito
    Value: !If [CreateUserPool, !Ref UserPoolClient, !Ref ExistingUserPoolClientId]
  AlarmTopic:
    Value: !Ref AlarmTopic

Parameters:
  Stage:
    Description: Sets how long logs are kept.
    Type: String
    Default: dev
    AllowedValues: [dev, prod]
  AlarmEmail:
    Description: Where alarms are mailed. Empty leaves the alarm topic without a subscriber.
    Type: String
    Default: ""
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    ConstraintDescription: AlarmEmail must be an email address
  EnableRentals:
    Description: Whether to deploy rentals and its texts.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  EnableChat:
    Description: Whether to deploy chat.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  EnableTrips:
    Description: Whether to deploy trips.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  EnableDashboard:
    Description: Whether to make a CloudWatch dashboard, which costs $3 a month.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  EventBusName:
    Description: The EventBridge bus that events are published to. Empty publishes none.
    Type: String
    Default: ""
    AllowedPattern: ^[\w./-]{0,256}$
    ConstraintDescription: EventBusName must be a bus's name, not its ARN
  Architecture:
    Description: The functions' processor. One sam build serves both.
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  EndpointUrl:
    Description: Sends the functions' AWS calls elsewhere. Set by local commands; leave it empty on AWS.
    Type: String
    Default: ""

  # Rentals
  TimeZone:
    Description: The landlord's IANA time zone. It decides what "today" is.
    Type: String
    Default: UTC
    AllowedPattern: ^(UTC|(Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific)/[A-Za-z0-9_+/-]+)$
    ConstraintDescription: TimeZone must be UTC or an IANA name such as Africa/Lagos
  GraceDays:
    Description: Days past the paid-until date after which a tenant with no Lease has left. Empty means never.
    Type: String
    Default: ""
    AllowedPattern: ^(\d{1,3}|[12]\d{3}|3[0-5]\d\d|36[0-5]\d|3660)?$
    ConstraintDescription: GraceDays must be whole days up to 3660, or empty
  ReminderDays:
    Description: Days before rent is due on which to remind. May be empty.
    Type: String
    Default: "7,0"
    AllowedPattern: ^( *\d{1,3} *(, *\d{1,3} *)*)?$
    ConstraintDescription: ReminderDays must be whole days with commas between, such as 7,0
  OverdueDays:
    Description: Days after rent fell due unpaid on which to text. Empty sends none.
    Type: String
    Default: "3,10"
    AllowedPattern: ^( *\d{1,3} *(, *\d{1,3} *)*)?$
    ConstraintDescription: OverdueDays must be whole days with commas between, such as 3,10
  ReminderSchedule:
    Description: When the reminder job runs, in TimeZone.
    Type: String
    Default: cron(0 12 * * ? *)
    AllowedPattern: ^(cron|rate)\(.+\)$
    ConstraintDescription: ReminderSchedule must be a cron(...) or rate(...) expression
  ReminderAlarmHours:
    Description: Raise an alarm after this many hours with no finished reminder run. 0 turns it off.
    Type: Number
    Default: 26
    MinValue: 0
    MaxValue: 168
  AllowFutureRuns:
    Description: Whether the reminder job really acts on a future date. For local stacks.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  PaidStatuses:
    Description: More words for a payment's status that mean paid, with commas between.
    Type: String
    Default: ""
    MaxLength: 200
    AllowedPattern: ^.*(?<!,)$
    ConstraintDescription: PaidStatuses must not end in a comma. If it was cut at a space, see docs/parameters.md
  Currency:
    Description: Shown before amounts, such as USD or $. Empty shows the bare number.
    Type: String
    Default: ""
    MaxLength: 8
  DateFormat:
    Description: How texts write a date, in strftime's codes.
    Type: String
    Default: "%-d %b %Y"
    MaxLength: 40
    AllowedPattern: ^((?=.*%[-_0^#O]*[deDFxcj])(?=.*%[-_0^#O]*[mbBhDFxcj]).*(?<!,))?$
    ConstraintDescription: DateFormat must show the day and the month, and not end in a comma. If it was cut at a space, see docs/parameters.md
  # `sam deploy` cuts a value at its first space unless it is quoted twice. So that half a wording is
  # never texted, a wording must hold a space, or be in a script that is written without them.
  ReceiptText:
    Description: The receipt. May use {name}, {amount}, {date} and {property}.
    Type: String
    Default: Hi {name}, we received your rent payment of {amount}. It covers you until {date}. Thank you.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property)\})+$
    ConstraintDescription: ReceiptText may use only {name}, {amount}, {date} and {property}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  ReminderText:
    Description: The reminder. May use {name}, {amount}, {date} and {property}.
    Type: String
    Default: Hi {name}, a reminder that your rent is paid until {date}. Please renew by then.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])(?=[\s\S]*\{date\})([^{}]|\{(name|amount|date|property)\})+$
    ConstraintDescription: ReminderText must use {date}, and may use only {name}, {amount}, {date} and {property}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  OverdueText:
    Description: The overdue text. May use {name}, {amount}, {date}, {property} and {balance}.
    Type: String
    Default: Hi {name}, your account is overdue. Please pay {amount}.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property|balance)\})+$
    ConstraintDescription: OverdueText may use only {name}, {amount}, {date}, {property} and {balance}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  LeaseReceiptText:
    Description: The receipt under a Lease. May use {name}, {amount}, {date}, {property}, {balance} and {standing}.
    Type: String
    Default: Hi {name}, we received your payment of {amount}. {standing} Thank you.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property|balance|standing)\})+$
    ConstraintDescription: LeaseReceiptText may use only {name}, {amount}, {date}, {property}, {balance} and {standing}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  LeaseReminderText:
    Description: The reminder under a Lease. May use {name}, {amount}, {date}, {property} and {balance}.
    Type: String
    Default: Hi {name}, a reminder that {amount} is due on {date}.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property|balance)\})+$
    ConstraintDescription: LeaseReminderText may use only {name}, {amount}, {date}, {property} and {balance}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  PlainReceiptText:
    Description: The receipt under a Lease, when the balance is in doubt. May use {name}, {amount}, {date} and {property}.
    Type: String
    Default: Hi {name}, we received your payment of {amount}. Thank you.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property)\})+$
    ConstraintDescription: PlainReceiptText may use only {name}, {amount}, {date} and {property}. It needs two words or more; if it was cut at a space, see docs/parameters.md
  DepositText:
    Description: The receipt for a deposit. May use {name}, {amount}, {date} and {property}.
    Type: String
    Default: Hi {name}, we received your deposit of {amount}. Thank you.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*[\s\u0E00-\u17FF\u3000-\u9FFF])([^{}]|\{(name|amount|date|property)\})+$
    ConstraintDescription: DepositText may use only {name}, {amount}, {date} and {property}. It needs two words or more; if it was cut at a space, see docs/parameters.md

  # SMS
  SmsMode:
    Description: With hold, each text is worked out and recorded, and none is sent.
    Type: String
    Default: send
    AllowedValues: [send, hold]
  SenderId:
    Description: The name that texts come from, in countries that allow one. May be empty.
    Type: String
    Default: LandLord
    AllowedPattern: ^((?=.*[A-Za-z])[A-Za-z0-9-]{3,11})?$
    ConstraintDescription: SenderId must be empty, or 3 to 11 letters, digits or hyphens with at least one letter
  OriginationNumber:
    Description: A number of this account to text from, for countries without sender ids.
    Type: String
    Default: ""
    AllowedPattern: ^(\+?\d{5,14})?$
    ConstraintDescription: OriginationNumber must be 5 to 14 digits, with an optional +
  IndiaEntityId:
    Description: The entity id that is registered for texts to India.
    Type: String
    Default: ""
    AllowedPattern: ^\d{0,50}$
    ConstraintDescription: IndiaEntityId must be digits
  IndiaTemplateIds:
    Description: The template id that is registered in India for each kind of text.
    Type: String
    Default: ""
    AllowedPattern: ^( *[A-Za-z-]+ *= *\d{1,50} *(,|$))*(?<!,)$
    ConstraintDescription: IndiaTemplateIds must be like receipt=1107,reminder=1108
  PhoneRegion:
    Description: The country of phone numbers that have no country code, such as US.
    Type: String
    Default: ""
    AllowedPattern: (?i)^(AC|AD|AE|AF|AG|AI|AL|AM|AO|AR|AS|AT|AU|AW|AX|AZ|BA|BB|BD|BE|BF|BG|BH|BI|BJ|BL|BM|BN|BO|BQ|BR|BS|BT|BW|BY|BZ|CA|CC|CD|CF|CG|CH|CI|CK|CL|CM|CN|CO|CR|CU|CV|CW|CX|CY|CZ|DE|DJ|DK|DM|DO|DZ|EC|EE|EG|EH|ER|ES|ET|FI|FJ|FK|FM|FO|FR|GA|GB|GD|GE|GF|GG|GH|GI|GL|GM|GN|GP|GQ|GR|GT|GU|GW|GY|HK|HN|HR|HT|HU|ID|IE|IL|IM|IN|IO|IQ|IR|IS|IT|JE|JM|JO|JP|KE|KG|KH|KI|KM|KN|KP|KR|KW|KY|KZ|LA|LB|LC|LI|LK|LR|LS|LT|LU|LV|LY|MA|MC|MD|ME|MF|MG|MH|MK|ML|MM|MN|MO|MP|MQ|MR|MS|MT|MU|MV|MW|MX|MY|MZ|NA|NC|NE|NF|NG|NI|NL|NO|NP|NR|NU|NZ|OM|PA|PE|PF|PG|PH|PK|PL|PM|PR|PS|PT|PW|PY|QA|RE|RO|RS|RU|RW|SA|SB|SC|SD|SE|SG|SH|SI|SJ|SK|SL|SM|SN|SO|SR|SS|ST|SV|SX|SY|SZ|TA|TC|TD|TG|TH|TJ|TK|TL|TM|TN|TO|TR|TT|TV|TW|TZ|UA|UG|US|UY|UZ|VA|VC|VE|VG|VI|VN|VU|WF|WS|XK|YE|YT|ZA|ZM|ZW)?$
    ConstraintDescription: PhoneRegion must be a two-letter country code such as US or GB
  SmsPerSecond:
    Description: The most texts a second, over all senders. Raise it to the rate that doctor reports.
    Type: Number
    Default: 1
    MinValue: 1
  QuietHours:
    Description: Hours in TimeZone during which reminders wait, or off.
    Type: String
    Default: 21-08
    AllowedPattern: (?i)^(off|([01]?\d|2[0-3]) *- *([01]?\d|2[0-3]))?$
    ConstraintDescription: QuietHours must be two hours such as 21-08, or off
  SmsSpendAlarmDollars:
    Description: Raise an alarm when the month's texts have cost this. Keep it below SNS's spend limit.
    Type: Number
    Default: 0.8
    MinValue: 0

  # Chat
  FanOutConcurrency:
    Description: The most fan-out jobs at once. The default fits a new account and a new table.
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000

  # API
  EnableApi:
    Description: Whether to open the HTTP and WebSocket APIs. Off, the stack has no endpoint.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  JwtIssuer:
    Description: The iss of an OpenID Connect provider's tokens. Empty makes a Cognito user pool.
    Type: String
    Default: ""
    AllowedPattern: ^(https://\S+|http://127\.0\.0\.1[:/]\S+)?$
    ConstraintDescription: JwtIssuer must be an https URL
  JwtAudience:
    Description: The aud, or else the client_id, that this provider's tokens must have.
    Type: String
    Default: ""
  ApiRateLimit:
    Description: Requests a second, over all callers, for each HTTP method and for new sockets.
    Type: Number
    Default: 100
    MinValue: 1
  ApiBurstLimit:
    Description: Requests that may come at once, above that rate.
    Type: Number
    Default: 200
    MinValue: 1
  CorsOrigins:
    Description: Web origins that may call the HTTP API, with commas between. Empty allows none.
    Type: String
    Default: ""
    AllowedPattern: ^(\*|https?://[^\s,/]+(,https?://[^\s,/]+)*)?$
    ConstraintDescription: CorsOrigins must be * or origins such as https://a.example,https://b.example
  ProfileFields:
    Description: Fields of an existing Users table that /me may show and set, with commas between. * is all.
    Type: String
    Default: ""
    MaxLength: 1000
    AllowedPattern: ^.*(?<!,)$
    ConstraintDescription: ProfileFields must not end in a comma. If it was cut at a space, see docs/parameters.md

  # Tables that already exist: another app's, or this stack's own, kept or restored
  ExistingTenantsTable:
    Description: The name of a tenant-service table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingTenantsStreamArn:
    Description: That table's NEW_AND_OLD_IMAGES stream.
    Type: String
    Default: ""
  AdoptedAt:
    Description: When the old functions stopped. Nothing from before this moment is texted.
    Type: String
    Default: ""
    AllowedPattern: ^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?|\d{10}|\d{13})?$
    ConstraintDescription: AdoptedAt must be a date and a time, such as 2027-03-01T14:30:00Z
  ExistingLedgerTable:
    Description: The name of a Ledger table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingSmsTable:
    Description: The name of an Sms table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingChatsTable:
    Description: The name of a Chats table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingChatsStreamArn:
    Description: That table's NEW_AND_OLD_IMAGES stream.
    Type: String
    Default: ""
  ChatsIndex:
    Description: The name of the Chats index that has the two keys swapped.
    Type: String
    Default: Swapped
  ExistingUsersTable:
    Description: The name of a Users table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  UsersIndex:
    Description: The name of the Users index that has the two keys swapped.
    Type: String
    Default: Swapped
  ExistingInboxTable:
    Description: The name of an Inbox table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingInboxStreamArn:
    Description: That table's NEW_AND_OLD_IMAGES stream.
    Type: String
    Default: ""
  ExistingDeliveriesTable:
    Description: The name of a Deliveries table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingTripsTable:
    Description: The name of a Trips table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingTripsStreamArn:
    Description: That table's NEW_AND_OLD_IMAGES stream.
    Type: String
    Default: ""
  ExistingAccountsTable:
    Description: The name of an Accounts table to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^[\w.-]*$
  ExistingAccountsStreamArn:
    Description: That table's NEW_AND_OLD_IMAGES stream.
    Type: String
    Default: ""
  ExistingUserPoolId:
    Description: A Cognito user pool to use in place of a new one.
    Type: String
    Default: ""
    AllowedPattern: ^([\w-]+_[0-9a-zA-Z]+)?$
  ExistingUserPoolClientId:
    Description: That pool's app client.
    Type: String
    Default: ""
    AllowedPattern: ^[\w+]*$
  TableKeyArns:
    Description: The ARNs of the KMS keys of existing tables that have their own, with commas between.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[\w-]+:kms:[^,\s]+:key/[^,\s]+(,|$))*(?<!,)$
    ConstraintDescription: TableKeyArns must be key ARNs, not aliases, with commas and no spaces between

Rules:
  SomePart:
    Assertions:
      - Assert: !Or [!Equals [!Ref EnableRentals, "true"], !Equals [!Ref EnableChat, "true"], !Equals [!Ref EnableTrips, "true"]]
        AssertDescription: One of EnableRentals, EnableChat and EnableTrips must be true
  AdoptingTenants:
    RuleCondition: !Not [!Equals [!Ref ExistingTenantsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingTenantsStreamArn, ""]]
        AssertDescription: ExistingTenantsTable needs ExistingTenantsStreamArn
      - Assert: !Or [!Not [!Equals [!Ref AdoptedAt, ""]], !Not [!Equals [!Ref ExistingSmsTable, ""]]]
        AssertDescription: ExistingTenantsTable needs AdoptedAt or ExistingSmsTable, or old texts would go again
  AdoptingChats:
    RuleCondition: !Not [!Equals [!Ref ExistingChatsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingChatsStreamArn, ""]]
        AssertDescription: ExistingChatsTable needs ExistingChatsStreamArn
  AdoptingInbox:
    RuleCondition: !Not [!Equals [!Ref ExistingInboxTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingInboxStreamArn, ""]]
        AssertDescription: ExistingInboxTable needs ExistingInboxStreamArn
  AdoptingTrips:
    RuleCondition: !Not [!Equals [!Ref ExistingTripsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingTripsStreamArn, ""]]
        AssertDescription: ExistingTripsTable needs ExistingTripsStreamArn
  AdoptingAccounts:
    RuleCondition: !Not [!Equals [!Ref ExistingAccountsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingAccountsStreamArn, ""]]
        AssertDescription: ExistingAccountsTable needs ExistingAccountsStreamArn
  AdoptingUserPool:
    RuleCondition: !Not [!Equals [!Ref ExistingUserPoolId, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingUserPoolClientId, ""]]
        AssertDescription: ExistingUserPoolId needs ExistingUserPoolClientId
  OwnProvider:
    RuleCondition: !Not [!Equals [!Ref JwtIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref JwtAudience, ""]]
        AssertDescription: JwtIssuer needs JwtAudience

Conditions:
  Rentals: !Equals [!Ref EnableRentals, "true"]
  Chat: !Equals [!Ref EnableChat, "true"]
  Trips: !Equals [!Ref EnableTrips, "true"]
  People: !Or [!Condition Chat, !Condition Trips]
  ServeApi: !And [!Equals [!Ref EnableApi, "true"], !Condition People]
  ServeChat: !And [!Condition ServeApi, !Condition Chat]
  PushTrips: !And [!Condition ServeChat, !Condition Trips]
  CreateTenants: !And [!Condition Rentals, !Equals [!Ref ExistingTenantsTable, ""]]
  CreateLedger: !And [!Condition Rentals, !Equals [!Ref ExistingLedgerTable, ""]]
  CreateSms: !And [!Condition Rentals, !Equals [!Ref ExistingSmsTable, ""]]
  CreateChats: !And [!Condition Chat, !Equals [!Ref ExistingChatsTable, ""]]
  CreateInbox: !And [!Condition Chat, !Equals [!Ref ExistingInboxTable, ""]]
  CreateDeliveries: !And [!Condition Chat, !Equals [!Ref ExistingDeliveriesTable, ""]]
  CreateTrips: !And [!Condition Trips, !Equals [!Ref ExistingTripsTable, ""]]
  CreateUsers: !And [!Condition People, !Equals [!Ref ExistingUsersTable, ""]]
  CreateAccounts: !And [!Condition People, !Equals [!Ref ExistingAccountsTable, ""]]
  UseCognito: !And [!Condition ServeApi, !Equals [!Ref JwtIssuer, ""]]
  CreateUserPool: !And [!Condition UseCognito, !Equals [!Ref ExistingUserPoolId, ""]]
  PublishEvents: !And [!Not [!Equals [!Ref EventBusName, ""]], !Or [!Condition Rentals, !Condition Chat]]
  HasTableKeys: !Not [!Equals [!Ref TableKeyArns, ""]]
  WithDashboard: !Equals [!Ref EnableDashboard, "true"]
  MailAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]
  WatchReminders: !And [!Condition Rentals, !Not [!Equals [!Ref ReminderAlarmHours, "0"]]]
  OnArm64: !Equals [!Ref Architecture, arm64]
  OnX86: !Not [!Condition OnArm64]
  OnAws: !Equals [!Ref EndpointUrl, ""]
  AllowCors: !Not [!Equals [!Ref CorsOrigins, ""]]

Mappings:
  Stages:
    dev: {LogDays: 14}
    prod: {LogDays: 90}

Metadata:
  cfn-lint:
    config:
      # W1030 faults the empty default of the Existing...StreamArn parameters. The Rules ensure
      # that they are set whenever they are used.
      # W1100 warns that only a packaged template may merge keys, and sam deploy packages it.
      ignore_checks: [W1030, W1100]
