"""What a reader gets of a securable, in a normal form in which two estates can be compared.

Views, functions, masks and filters are all written out, down to the stored tables. Layout, letter
case, aliases, qualification and the order of terms make no difference to a form.
"""
