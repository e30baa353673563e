// format: stock
// expect: refused UNSUPPORTED
int main(void) {}
