// format: stock
// expect: specialised
