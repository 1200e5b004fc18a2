<?php
// Requests that queue for a file's lock, as they do for a session's.

function fetch_rates()
{
    usleep(300000);
}

function convert_prices()
{
    flock($file = fopen(__DIR__ . "/lock", "c"), LOCK_EX);
    fetch_rates();
}

if ($_SERVER["REQUEST_URI"] != "/hello") convert_prices();
echo "ok";
