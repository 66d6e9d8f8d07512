-- Terraform has no resource for a function.
CREATE FUNCTION prod.sales.redact(value STRING) RETURN '***';
