AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: afterwrite - everything that must happen after a write to DynamoDB.

Metadata:
  cfn-lint:
    config:
      # W1030 faults the empty default of the Existing...StreamArn parameters. Rules below ensure
      # that they are set whenever they are used.
      ignore_checks: [W1030]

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
    Description: Days for which a lease still holds after its end.
    Type: Number
    Default: 31
    MinValue: 0
    MaxValue: 3660
  ReminderDays:
    Description: Days before a lease's end on which to remind, besides one month before. May be empty.
    Type: String
    Default: "7,0"
    AllowedPattern: ^( *\d{1,3} *(, *\d{1,3} *)*)?$
    ConstraintDescription: ReminderDays must be whole days with commas between, such as 7,0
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
  Currency:
    Description: Shown before amounts, such as USD or $. Empty shows the bare number.
    Type: String
    Default: ""
    MaxLength: 8
  ReceiptText:
    Description: The receipt. May use {name}, {amount} and {date}.
    Type: String
    Default: Hi {name}, we received your rent payment of {amount}. It covers you until {date}. Thank you.
    MaxLength: 320
    AllowedPattern: ^([^{}]|\{(name|amount|date)\})+$
    ConstraintDescription: ReceiptText may use only the placeholders {name}, {amount} and {date}
  ReminderText:
    Description: The reminder. Must use {date}, and may use {name}.
    Type: String
    Default: Hi {name}, a reminder that your rent is paid until {date}. Please renew by then.
    MaxLength: 320
    AllowedPattern: ^(?=[\s\S]*\{date\})([^{}]|\{(name|date)\})+$
    ConstraintDescription: ReminderText must use {date}, and may use only {name} besides

  # SMS
  SenderId:
    Description: The name that texts come from, in countries that allow one.
    Type: String
    Default: LandLord
    AllowedPattern: ^(?=.*[A-Za-z])[A-Za-z0-9-]{3,11}$
    ConstraintDescription: SenderId must be 3 to 11 letters, digits or hyphens, with at least one letter
  OriginationNumber:
    Description: A number of this account to text from, for countries without sender ids.
    Type: String
    Default: ""
    AllowedPattern: ^(\+?\d{5,14})?$
    ConstraintDescription: OriginationNumber must be 5 to 14 digits, with an optional +
  PhoneRegion:
    Description: The country of phone numbers that have no country code, such as US.
    Type: String
    Default: ""
    AllowedPattern: (?i)^(AC|AD|AE|AF|AG|AI|AL|AM|AO|AR|AS|AT|AU|AW|AX|AZ|BA|BB|BD|BE|BF|BG|BH|BI|BJ|BL|BM|BN|BO|BQ|BR|BS|BT|BW|BY|BZ|CA|CC|CD|CF|CG|CH|CI|CK|CL|CM|CN|CO|CR|CU|CV|CW|CX|CY|CZ|DE|DJ|DK|DM|DO|DZ|EC|EE|EG|EH|ER|ES|ET|FI|FJ|FK|FM|FO|FR|GA|GB|GD|GE|GF|GG|GH|GI|GL|GM|GN|GP|GQ|GR|GT|GU|GW|GY|HK|HN|HR|HT|HU|ID|IE|IL|IM|IN|IO|IQ|IR|IS|IT|JE|JM|JO|JP|KE|KG|KH|KI|KM|KN|KP|KR|KW|KY|KZ|LA|LB|LC|LI|LK|LR|LS|LT|LU|LV|LY|MA|MC|MD|ME|MF|MG|MH|MK|ML|MM|MN|MO|MP|MQ|MR|MS|MT|MU|MV|MW|MX|MY|MZ|NA|NC|NE|NF|NG|NI|NL|NO|NP|NR|NU|NZ|OM|PA|PE|PF|PG|PH|PK|PL|PM|PR|PS|PT|PW|PY|QA|RE|RO|RS|RU|RW|SA|SB|SC|SD|SE|SG|SH|SI|SJ|SK|SL|SM|SN|SO|SR|SS|ST|SV|SX|SY|SZ|TA|TC|TD|TG|TH|TJ|TK|TL|TM|TN|TO|TR|TT|TV|TW|TZ|UA|UG|US|UY|UZ|VA|VC|VE|VG|VI|VN|VU|WF|WS|XK|YE|YT|ZA|ZM|ZW)?$
    ConstraintDescription: PhoneRegion must be a two-letter country code such as US or GB
  SmsPerSecond:
    Description: The most texts a second, over all senders.
    Type: Number
    Default: 20
    MinValue: 1
  QuietHours:
    Description: Hours in TimeZone during which reminders wait, or off.
    Type: String
    Default: 21-08
    AllowedPattern: (?i)^(off|([01]?\d|2[0-3]) *- *([01]?\d|2[0-3]))?$
    ConstraintDescription: QuietHours must be two hours such as 21-08, or off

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

  # Tables that already exist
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
    AllowedPattern: ^(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?|\d{10}|\d{13})?$
    ConstraintDescription: AdoptedAt must be a moment such as 2027-03-01T14:30:00Z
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

Rules:
  AdoptingTenants:
    RuleCondition: !Not [!Equals [!Ref ExistingTenantsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingTenantsStreamArn, ""]]
        AssertDescription: ExistingTenantsTable needs ExistingTenantsStreamArn
      - Assert: !Not [!Equals [!Ref AdoptedAt, ""]]
        AssertDescription: ExistingTenantsTable needs AdoptedAt, or old texts would go again
  AdoptingChats:
    RuleCondition: !Not [!Equals [!Ref ExistingChatsTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingChatsStreamArn, ""]]
        AssertDescription: ExistingChatsTable needs ExistingChatsStreamArn
  OwnProvider:
    RuleCondition: !Not [!Equals [!Ref JwtIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref JwtAudience, ""]]
        AssertDescription: JwtIssuer needs JwtAudience

Conditions:
  CreateTenants: !Equals [!Ref ExistingTenantsTable, ""]
  CreateChats: !Equals [!Ref ExistingChatsTable, ""]
  CreateUsers: !Equals [!Ref ExistingUsersTable, ""]
  MailAlarms: !Not [!Equals [!Ref AlarmEmail, ""]]
  WatchReminders: !Not [!Equals [!Ref ReminderAlarmHours, "0"]]
  OnAws: !Equals [!Ref EndpointUrl, ""]
  ServeApi: !Equals [!Ref EnableApi, "true"]
  CreateUserPool: !And [!Condition ServeApi, !Equals [!Ref JwtIssuer, ""]]
  AllowCors: !Not [!Equals [!Ref CorsOrigins, ""]]

Mappings:
  Stages:
    dev: {LogDays: 14}
    prod: {LogDays: 90}

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    Handler: app.handler
    Layers: [!Ref SharedLayer]
    MemorySize: 512
    Timeout: 60
    Environment:
      Variables:
        AWS_ENDPOINT_URL: !Ref EndpointUrl
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        FAILURE_BUCKET: !Ref FailureBucket
        TENANTS_TABLE: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
        LEDGER_TABLE: !Ref LedgerTable
        SMS_TABLE: !Ref SmsTable
        SMS_QUEUE: !Ref SmsQueue
        CHATS_TABLE: !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
        USERS_TABLE: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
        INBOX_TABLE: !Ref InboxTable
        DELIVERIES_TABLE: !Ref DeliveriesTable
        FAN_OUT_QUEUE: !Ref FanOutQueue
        TRIPS_TABLE: !Ref TripsTable
        ACCOUNTS_TABLE: !Ref AccountsTable
        CHATS_INDEX: !Ref ChatsIndex
        USERS_INDEX: !Ref UsersIndex
        TIME_ZONE: !Ref TimeZone
        GRACE_DAYS: !Ref GraceDays
        # The comma keeps an empty list apart from an unset variable.
        REMINDER_DAYS: !Sub ${ReminderDays},
        ADOPTED_AT: !Ref AdoptedAt
        CURRENCY: !Ref Currency
        RECEIPT_TEXT: !Ref ReceiptText
        REMINDER_TEXT: !Ref ReminderText

Resources:
  # ---- Shared ------------------------------------------------------------------------------------

  SharedLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
    Properties:
      LayerName: !Sub ${AWS::StackName}-shared
      ContentUri: layers
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  # Records that we set aside, and batches that Lambda gave up on. Entries stay until dealt with.
  FailureBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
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

  # ---- Rentals -----------------------------------------------------------------------------------

  # Tenants, properties and payments, laid out as tenant-service lays them out.
  TenantsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateTenants
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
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

  # Each payment's latest version, by tenant and by property.
  LedgerTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: flagged, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: Flagged
          KeySchema: [{AttributeName: flagged, KeyType: HASH}]
          Projection: {ProjectionType: ALL}

  UpdatePropertyStatus:
    Type: AWS::Serverless::Function
    Properties:
      Description: Keeps a property NotAvailable while a lease holds.
      FunctionName: !Sub ${AWS::StackName}-UpdatePropertyStatus
      CodeUri: functions/update_property_status
      Role: !GetAtt UpdatePropertyStatusRole.Arn
      LoggingConfig: {LogGroup: !Ref UpdatePropertyStatusLogs}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !If [CreateTenants, !GetAtt TenantsTable.StreamArn, !Ref ExistingTenantsStreamArn]
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["MODIFY"],"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["MODIFY","REMOVE"],"dynamodb":{"OldImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"Type":{"S":["Property"]}}}}'

  UpdatePropertyStatusRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !If [CreateTenants, !GetAtt TenantsTable.StreamArn, !Ref ExistingTenantsStreamArn]
              # The scan finds an adopted table's old payments, once.
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Scan", "dynamodb:UpdateItem"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate"]
                Resource: !GetAtt LedgerTable.Arn

  UpdatePropertyStatusLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-UpdatePropertyStatus
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  UpdateTenantStatus:
    Type: AWS::Serverless::Function
    Properties:
      Description: Keeps a tenant's status and notifyOn, and queues receipts.
      FunctionName: !Sub ${AWS::StackName}-UpdateTenantStatus
      CodeUri: functions/update_tenant_status
      Role: !GetAtt UpdateTenantStatusRole.Arn
      LoggingConfig: {LogGroup: !Ref UpdateTenantStatusLogs}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !If [CreateTenants, !GetAtt TenantsTable.StreamArn, !Ref ExistingTenantsStreamArn]
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["MODIFY"],"dynamodb":{"NewImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["MODIFY","REMOVE"],"dynamodb":{"OldImage":{"Type":{"S":["Payment"]}}}}'
                - Pattern: '{"eventName":["INSERT"],"dynamodb":{"NewImage":{"Type":{"S":["Tenant"]}}}}'

  UpdateTenantStatusRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !If [CreateTenants, !GetAtt TenantsTable.StreamArn, !Ref ExistingTenantsStreamArn]
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:UpdateItem"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:PutItem", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate"]
                Resource: !GetAtt LedgerTable.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:PartiQLInsert"]
                Resource: !GetAtt SmsTable.Arn
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: !GetAtt SmsQueue.Arn

  UpdateTenantStatusLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-UpdateTenantStatus
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  SendPaymentReminder:
    Type: AWS::Serverless::Function
    Properties:
      Description: Queues due reminders and ends lapsed leases.
      FunctionName: !Sub ${AWS::StackName}-SendPaymentReminder
      CodeUri: functions/send_payment_reminder
      Role: !GetAtt SendPaymentReminderRole.Arn
      LoggingConfig: {LogGroup: !Ref SendPaymentReminderLogs}
      Timeout: 900
      # A long run hands over to itself, and only after it has made progress, so the chain is
      # finite. Lambda's loop detection would cut it off after 16 links.
      RecursiveLoop: Allow
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt ScheduleDeadLetters.Arn}}
      Events:
        Schedule:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-reminders
            ScheduleExpression: !Ref ReminderSchedule
            ScheduleExpressionTimezone: !Ref TimeZone
            Input: '{"time": "<aws.scheduler.scheduled-time>"}'
            DeadLetterConfig: {Arn: !GetAtt ScheduleDeadLetters.Arn}

  SendPaymentReminderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan", "dynamodb:UpdateItem"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
                  - Name: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:PartiQLInsert"]
                Resource: !GetAtt LedgerTable.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:PartiQLInsert"]
                Resource: !GetAtt SmsTable.Arn
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: [!GetAtt SmsQueue.Arn, !GetAtt ScheduleDeadLetters.Arn]
              - Effect: Allow
                Action: ["lambda:InvokeFunction"]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-SendPaymentReminder

  SendPaymentReminderLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-SendPaymentReminder
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  ScheduleDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # ---- SMS ---------------------------------------------------------------------------------------

  # One record per text, kept for good: it is what stops a second send.
  SmsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: unsent, AttributeType: S}
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      GlobalSecondaryIndexes:
        - IndexName: Unsent
          KeySchema: [{AttributeName: unsent, KeyType: HASH}]
          Projection: {ProjectionType: ALL}

  SmsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 360
      RedrivePolicy: {deadLetterTargetArn: !GetAtt SmsDeadLetters.Arn, maxReceiveCount: 20}

  SmsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  SendSms:
    Type: AWS::Serverless::Function
    Properties:
      Description: Publishes each queued text through SNS, at most once.
      FunctionName: !Sub ${AWS::StackName}-SendSms
      CodeUri: functions/send_sms
      Role: !GetAtt SendSmsRole.Arn
      LoggingConfig: {LogGroup: !Ref SendSmsLogs}
      Environment:
        Variables:
          SENDER_ID: !Ref SenderId
          ORIGINATION_NUMBER: !Ref OriginationNumber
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
            ScalingConfig: {MaximumConcurrency: 3}

  SendSmsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ChangeMessageVisibility"]
                Resource: !GetAtt SmsQueue.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt SmsTable.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !GetAtt LedgerTable.Arn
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
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-SendSms
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  # ---- Chat --------------------------------------------------------------------------------------

  # Chats, members and messages.
  ChatsTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateChats
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions:
        - {AttributeName: PartitionKey, AttributeType: S}
        - {AttributeName: SortKey, AttributeType: S}
      KeySchema: [{AttributeName: PartitionKey, KeyType: HASH}, {AttributeName: SortKey, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: !Ref ChatsIndex
          KeySchema: [{AttributeName: SortKey, KeyType: HASH}, {AttributeName: PartitionKey, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Profiles, friendships and blocks.
  UsersTable:
    Type: AWS::DynamoDB::Table
    Condition: CreateUsers
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      AttributeDefinitions:
        - {AttributeName: PartitionKey, AttributeType: S}
        - {AttributeName: SortKey, AttributeType: S}
      KeySchema: [{AttributeName: PartitionKey, KeyType: HASH}, {AttributeName: SortKey, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: !Ref UsersIndex
          KeySchema: [{AttributeName: SortKey, KeyType: HASH}, {AttributeName: PartitionKey, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Each user's threads, and their copies of messages.
  InboxTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
        - {AttributeName: recency, AttributeType: S}
        - {AttributeName: unread, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: Recent
          KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: recency, KeyType: RANGE}]
          Projection: {ProjectionType: ALL}
        - IndexName: Unread
          KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: unread, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # Each message's latest version, and who was settled to receive it.
  DeliveriesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  FanOutAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:Query"]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem"]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
          - Effect: Allow
            Action: ["dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PartiQLInsert", "dynamodb:PartiQLUpdate"]
            Resource: [!GetAtt InboxTable.Arn, !GetAtt DeliveriesTable.Arn]
          - Effect: Allow
            Action: ["sqs:SendMessage"]
            Resource: !GetAtt FanOutQueue.Arn

  FanOutMessage:
    Type: AWS::Serverless::Function
    Properties:
      Description: Copies each message to its chat's members.
      FunctionName: !Sub ${AWS::StackName}-FanOutMessage
      CodeUri: functions/fan_out_message
      Role: !GetAtt FanOutMessageRole.Arn
      LoggingConfig: {LogGroup: !Ref FanOutMessageLogs}
      MemorySize: 1024
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !If [CreateChats, !GetAtt ChatsTable.StreamArn, !Ref ExistingChatsStreamArn]
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb":{"Keys":{"SortKey":{"S":[{"prefix":"message_"}]}}}}'
                - Pattern: '{"eventName":["REMOVE"],"dynamodb":{"Keys":{"SortKey":{"S":["config"]}}}}'

  FanOutMessageRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures, !Ref FanOutAccess]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !If [CreateChats, !GetAtt ChatsTable.StreamArn, !Ref ExistingChatsStreamArn]

  FanOutMessageLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-FanOutMessage
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  FanOutQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt FanOutDeadLetters.Arn, maxReceiveCount: 8}

  FanOutDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  ContinueFanOut:
    Type: AWS::Serverless::Function
    Properties:
      Description: Does the fan-out that is too large for the stream, a job at a time.
      FunctionName: !Sub ${AWS::StackName}-ContinueFanOut
      CodeUri: functions/continue_fan_out
      Role: !GetAtt ContinueFanOutRole.Arn
      LoggingConfig: {LogGroup: !Ref ContinueFanOutLogs}
      MemorySize: 1024
      Timeout: 120
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt FanOutQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 20}

  ContinueFanOutRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures, !Ref FanOutAccess]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt FanOutQueue.Arn

  ContinueFanOutLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-ContinueFanOut
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  # ---- Trips -------------------------------------------------------------------------------------

  # Trips, their entries, and each collaborator's copy of a trip.
  TripsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  PropagateTrip:
    Type: AWS::Serverless::Function
    Properties:
      Description: Carries a trip's changes to its collaborators, and cascades its deletion.
      FunctionName: !Sub ${AWS::StackName}-PropagateTrip
      CodeUri: functions/propagate_trip
      Role: !GetAtt PropagateTripRole.Arn
      LoggingConfig: {LogGroup: !Ref PropagateTripLogs}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt TripsTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["MODIFY","REMOVE"],"dynamodb":{"Keys":{"SK":{"S":["config"]}}}}'

  PropagateTripRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !GetAtt TripsTable.StreamArn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PartiQLUpdate", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem"]
                Resource: !GetAtt TripsTable.Arn

  PropagateTripLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-PropagateTrip
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  # ---- HTTP API ----------------------------------------------------------------------------------

  # Usernames' owners, friend requests, stories and open sockets. It outlasts turning the API off.
  AccountsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      SSESpecification: {SSEEnabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: PK, AttributeType: S}
        - {AttributeName: SK, AttributeType: S}
      KeySchema: [{AttributeName: PK, KeyType: HASH}, {AttributeName: SK, KeyType: RANGE}]

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: CreateUserPool
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolName: !Ref AWS::StackName
      AdminCreateUserConfig: {AllowAdminCreateUserOnly: true}
      UsernameConfiguration: {CaseSensitive: false}

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: CreateUserPool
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
          AllowHeaders: [authorization, content-type, idempotency-key]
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
        Issuer: !If [CreateUserPool, !Sub "https://cognito-idp.${AWS::Region}.amazonaws.com/${UserPool}", !Ref JwtIssuer]
        Audience: [!If [CreateUserPool, !Ref UserPoolClient, !Ref JwtAudience]]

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

  ApiPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeApi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Api
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ApiRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt AccountsTable.Arn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${UsersIndex}
                  - Name: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:PartiQLInsert"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/${ChatsIndex}
                  - Name: !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt InboxTable.Arn
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: [!Sub "${InboxTable.Arn}/index/Recent", !Sub "${InboxTable.Arn}/index/Unread"]
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
                Resource: !GetAtt TripsTable.Arn

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-Api
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  FanOutStory:
    Type: AWS::Serverless::Function
    Condition: ServeApi
    Properties:
      Description: Copies each story to its author's friends.
      FunctionName: !Sub ${AWS::StackName}-FanOutStory
      CodeUri: functions/fan_out_story
      Role: !GetAtt FanOutStoryRole.Arn
      LoggingConfig: {LogGroup: !Ref FanOutStoryLogs}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt AccountsTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT"],"dynamodb":{"Keys":{"PK":{"S":[{"prefix":"story#"}]}}}}'

  FanOutStoryRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !GetAtt AccountsTable.StreamArn
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt AccountsTable.Arn
              - Effect: Allow
                Action: ["dynamodb:Query", "dynamodb:BatchGetItem"]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
              - Effect: Allow
                Action: ["dynamodb:BatchWriteItem"]
                Resource: !GetAtt InboxTable.Arn

  FanOutStoryLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-FanOutStory
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  # ---- Live push ---------------------------------------------------------------------------------

  SocketApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: ServeApi
    Properties:
      Name: !Sub ${AWS::StackName}-live
      ProtocolType: WEBSOCKET
      RouteSelectionExpression: $request.body.action

  # Leave its execution logging off: that would record the query string, which holds the token.
  SocketStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: ServeApi
    DependsOn: [SocketConnectRoute, SocketDisconnectRoute]
    Properties:
      ApiId: !Ref SocketApi
      StageName: live
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref ApiRateLimit, ThrottlingBurstLimit: !Ref ApiBurstLimit}

  SocketAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: ServeApi
    Properties:
      ApiId: !Ref SocketApi
      Name: jwt
      AuthorizerType: REQUEST
      IdentitySource: [route.request.querystring.token]
      AuthorizerUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${AuthorizeSocket.Arn}/invocations

  SocketIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: ServeApi
    Properties:
      ApiId: !Ref SocketApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${TrackSocket.Arn}/invocations

  SocketConnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $connect
      AuthorizationType: CUSTOM
      AuthorizerId: !Ref SocketAuthorizer
      Target: !Sub integrations/${SocketIntegration}

  SocketDisconnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: ServeApi
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $disconnect
      Target: !Sub integrations/${SocketIntegration}

  AuthorizeSocket:
    Type: AWS::Serverless::Function
    Condition: ServeApi
    Properties:
      Description: Checks the token of a WebSocket that asks to connect.
      FunctionName: !Sub ${AWS::StackName}-AuthorizeSocket
      CodeUri: functions/authorize_socket
      Role: !GetAtt AuthorizeSocketRole.Arn
      LoggingConfig: {LogGroup: !Ref AuthorizeSocketLogs}
      Timeout: 29
      Environment:
        Variables:
          JWT_ISSUER: !If [CreateUserPool, !Sub "https://cognito-idp.${AWS::Region}.amazonaws.com/${UserPool}", !Ref JwtIssuer]
          JWT_AUDIENCE: !If [CreateUserPool, !Ref UserPoolClient, !Ref JwtAudience]
          JWT_PROVIDER_URL: !If
            - CreateUserPool
            - !If [OnAws, !Sub "https://cognito-idp.${AWS::Region}.amazonaws.com/${UserPool}", !Sub "${EndpointUrl}/${UserPool}"]
            - !Ref JwtIssuer

  AuthorizeSocketPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeApi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref AuthorizeSocket
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/authorizers/${SocketAuthorizer}

  AuthorizeSocketRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:GetItem"]
                Resource: !GetAtt AccountsTable.Arn

  AuthorizeSocketLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-AuthorizeSocket
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  TrackSocket:
    Type: AWS::Serverless::Function
    Condition: ServeApi
    Properties:
      Description: Keeps the list of each user's open WebSockets.
      FunctionName: !Sub ${AWS::StackName}-TrackSocket
      CodeUri: functions/track_socket
      Role: !GetAtt TrackSocketRole.Arn
      LoggingConfig: {LogGroup: !Ref TrackSocketLogs}
      Timeout: 29

  TrackSocketPermission:
    Type: AWS::Lambda::Permission
    Condition: ServeApi
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref TrackSocket
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/*

  TrackSocketRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt AccountsTable.Arn

  TrackSocketLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-TrackSocket
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  PushMessage:
    Type: AWS::Serverless::Function
    Condition: ServeApi
    Properties:
      Description: Tells open WebSockets about new, edited and deleted messages.
      FunctionName: !Sub ${AWS::StackName}-PushMessage
      CodeUri: functions/push_message
      Role: !GetAtt PushMessageRole.Arn
      LoggingConfig: {LogGroup: !Ref PushMessageLogs}
      Environment:
        Variables:
          AWS_ENDPOINT_URL_APIGATEWAYMANAGEMENTAPI: !If
            - OnAws
            - !Sub https://${SocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/${SocketStage}
            - !Sub ${EndpointUrl}/_aws/execute-api/${SocketApi}/${SocketStage}
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt InboxTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 1000
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 20
            MaximumRecordAgeInSeconds: 82800
            DestinationConfig: {OnFailure: {Destination: !GetAtt FailureBucket.Arn}}
            MetricsConfig: {Metrics: [EventCount]}
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName":["INSERT","MODIFY"],"dynamodb":{"Keys":{"PK":{"S":[{"prefix":"thread#"}]}}}}'

  PushMessageRole:
    Type: AWS::IAM::Role
    Condition: ServeApi
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref WriteFailures]
      Policies:
        - PolicyName: work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"]
                Resource: !GetAtt InboxTable.StreamArn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem"]
                Resource: !GetAtt InboxTable.Arn
              - Effect: Allow
                Action: ["dynamodb:BatchGetItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt AccountsTable.Arn
              - Effect: Allow
                Action: ["execute-api:ManageConnections"]
                Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/${SocketStage}/*/@connections/*

  PushMessageLogs:
    Type: AWS::Logs::LogGroup
    Condition: ServeApi
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-PushMessage
      RetentionInDays: !FindInMap [Stages, !Ref Stage, LogDays]

  # ---- Alarms. docs/operations.md says what to do about each -------------------------------------

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: MailAlarms
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  StreamLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A stream function is over five minutes behind. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}
        - {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function crashed or timed out. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}
        - {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SendPaymentReminder}]}}}
        - {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref SendSms}]}}}
        - {Id: m6, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ContinueFanOut}]}}}
        - {Id: m7, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  SetAsideAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A record was set aside. Run afterwrite failures list.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: SetAside
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  RetryingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work keeps being retried, and Lambda may give up on it. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: Retried
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  AbandonedBatchAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda gave up on a batch. Run afterwrite failures list.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref UpdatePropertyStatusStream}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref UpdateTenantStatusStream}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref FanOutMessageStream}]}}}
        - {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref PropagateTripStream}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  FailureDeliveryAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda could not store a failed batch. Run afterwrite verify --repair.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref UpdatePropertyStatus}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref UpdateTenantStatus}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref FanOutMessage}]}}}
        - {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref SendPaymentReminder}]}}}
        - {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref PropagateTrip}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A text, fan-out job or reminder run gave up. Run afterwrite failures list.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt SmsDeadLetters.QueueName}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt FanOutDeadLetters.QueueName}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/SQS, MetricName: ApproximateNumberOfMessagesVisible, Dimensions: [{Name: QueueName, Value: !GetAtt ScheduleDeadLetters.QueueName}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  UnknownTextsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A text may or may not have been sent. Run afterwrite sms list --status unknown.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: UnknownTexts
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  FailedTextsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A text could not be sent. Run afterwrite sms list --status failed.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: FailedTexts
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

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

  # The API's functions may not exist, so they have alarms of their own.
  ApiStreamLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: Stories or pushes are over five minutes behind. Run afterwrite status.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Maximum, Metric: {Namespace: AWS/Lambda, MetricName: IteratorAge, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  ApiFunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: A function of the API crashed or timed out. Read its log.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref Api}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref AuthorizeSocket}]}}}
        - {Id: m3, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref TrackSocket}]}}}
        - {Id: m4, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}
        - {Id: m5, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ApiAbandonedBatchAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: Lambda gave up on a batch of stories or pushes. Run afterwrite failures list.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref FanOutStoryStream}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: OnFailureDestinationDeliveredEventCount, Dimensions: [{Name: EventSourceMappingUUID, Value: !Ref PushMessageStream}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ApiFailureDeliveryAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: Lambda could not store a failed batch of stories or pushes. Check the failure bucket.
      AlarmActions: [!Ref AlarmTopic]
      Metrics:
        - {Id: worst, Expression: MAX(METRICS())}
        - {Id: m1, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref FanOutStory}]}}}
        - {Id: m2, ReturnData: false, MetricStat: {Period: 60, Stat: Sum, Metric: {Namespace: AWS/Lambda, MetricName: DestinationDeliveryFailures, Dimensions: [{Name: FunctionName, Value: !Ref PushMessage}]}}}
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ApiServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: ServeApi
    Properties:
      AlarmDescription: The HTTP API keeps answering 5xx. Read the Api function's log.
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
    Condition: ServeApi
    Properties:
      AlarmDescription: Pushes keep being dropped. Read the PushMessage function's log.
      AlarmActions: [!Ref AlarmTopic]
      Namespace: afterwrite
      MetricName: FailedPushes
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "properties": {"title": "Stream lag (ms)", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [[{"expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"IteratorAge\" ${AWS::StackName}', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [[{"expression": "SEARCH('{AWS/Lambda,FunctionName} MetricName=\"Errors\" ${AWS::StackName}', 'Sum', 60)"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Queue depth", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [[{"expression": "SEARCH('{AWS/SQS,QueueName} MetricName=\"ApproximateNumberOfMessagesVisible\" ${AWS::StackName}', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Records", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [["afterwrite", "Handled", "service", "${AWS::StackName}"], ["afterwrite", "Retried", "service", "${AWS::StackName}"], ["afterwrite", "SetAside", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Texts", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [["afterwrite", "SentTexts", "service", "${AWS::StackName}"], ["afterwrite", "SuppressedTexts", "service", "${AWS::StackName}"], ["afterwrite", "FailedTexts", "service", "${AWS::StackName}"], ["afterwrite", "UnknownTexts", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Rentals", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [["afterwrite", "ReminderRuns", "service", "${AWS::StackName}"], ["afterwrite", "DoubleLets", "service", "${AWS::StackName}"]]}}
        ]}

Outputs:
  TenantsTable:
    Value: !If [CreateTenants, !Ref TenantsTable, !Ref ExistingTenantsTable]
  ChatsTable:
    Value: !If [CreateChats, !Ref ChatsTable, !Ref ExistingChatsTable]
  UsersTable:
    Value: !If [CreateUsers, !Ref UsersTable, !Ref ExistingUsersTable]
  InboxTable:
    Value: !Ref InboxTable
  TripsTable:
    Value: !Ref TripsTable
  AccountsTable:
    Value: !Ref AccountsTable
  ApiUrl:
    Condition: ServeApi
    Value: !If [OnAws, !GetAtt HttpApi.ApiEndpoint, !Sub "${EndpointUrl}/_aws/execute-api/${HttpApi}"]
  WebSocketUrl:
    Condition: ServeApi
    Value: !If
      - OnAws
      - !Sub ${SocketApi.ApiEndpoint}/${SocketStage}
      - !Sub ["ws${Rest}/_aws/execute-api/${SocketApi}/${SocketStage}", {Rest: !Select [1, !Split [http, !Ref EndpointUrl]]}]
  UserPoolId:
    Condition: CreateUserPool
    Value: !Ref UserPool
  UserPoolClientId:
    Condition: CreateUserPool
    Value: !Ref UserPoolClient
  AlarmTopic:
    Value: !Ref AlarmTopic
