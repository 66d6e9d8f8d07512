"""Terraform: states and plans here, `.tf` files in source/, and their language in hcl/."""
