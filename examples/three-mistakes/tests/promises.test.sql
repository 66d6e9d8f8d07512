TEST 'people can do their jobs';
ASSERT EVERYBODY IN hr CAN SELECT ON TABLES IN prod.hr;
ASSERT EVERYBODY IN analysts SEES prod.sales.customers.email MASKED;
ASSERT stewards SEES prod.sales.customers.email CLEAR;

TEST 'personnel files stay in HR';
ASSERT ONLY hr CAN SELECT ON TABLES IN prod.hr;

TEST 'only stewards see personal data';
ASSERT ONLY stewards SEES COLUMNS TAGGED 'pii' CLEAR;

TEST 'no one else can unmask it';
ASSERT ONLY stewards CAN OBTAIN SELECT ON COLUMNS TAGGED 'pii';
