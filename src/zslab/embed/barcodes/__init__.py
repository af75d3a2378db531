"""DNA barcodes: their alignment, and vectors made from them."""
