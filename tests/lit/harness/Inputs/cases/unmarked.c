// format: stock
