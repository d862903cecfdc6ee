"""The `.kb` files that ship."""
