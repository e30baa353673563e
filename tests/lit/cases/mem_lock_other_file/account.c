static long balance;

long get_balance(void)
{
    return balance;
}

void set_balance(long value)
{
    balance = value;
}
