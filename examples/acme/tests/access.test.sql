TEST 'analysts read sales, and not pay';
ASSERT `ana@acme.com` CAN SELECT ON prod.sales.orders IN WORKSPACE bi;
ASSERT `ana@acme.com` CANNOT SELECT ON prod.hr.pay IN WORKSPACE bi;

TEST 'production is read-only from dev';
ASSERT support CAN MODIFY ON prod.sales.customers IN WORKSPACE bi;
ASSERT support CANNOT MODIFY ON prod.sales.customers IN WORKSPACE dev;

TEST 'a new e-mail column is masked once it is tagged';
CREATE TABLE prod.sales.leads (contact STRING);
SET TAG ON COLUMN prod.sales.leads.contact pii = email;
ASSERT analysts SEES prod.sales.leads.contact MASKED IN WORKSPACE bi;
