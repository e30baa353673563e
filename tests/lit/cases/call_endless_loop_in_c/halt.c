void halt_unless(long ticket)
{
    if (ticket < 0)
        for (;;)
            continue;
}
