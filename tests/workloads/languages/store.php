<?php
// The same program as Store.java, store.js and store.rb. See tests/support/stores.py.

class Store
{
    function weigh($item)
    {
        return $item * 31 % 1000003;
    }

    function price($ms)
    {
        for ($end = hrtime(true) + $ms * 1000000, $sum = 0; hrtime(true) < $end;) {
            for ($i = 0; $i < 100; $i++) $sum = $this->weigh($sum + $i); // calls weigh
        }
    }

    function compare($a, $b)
    {
        return $this->weigh($a * $a) <=> $this->weigh($b * $b);
    }

    function arrange($ms)
    {
        for ($end = hrtime(true) + $ms * 1000000; hrtime(true) < $end;) {
            $items = range(1, 20);
            usort($items, fn($a, $b) => $this->compare($a, $b));
        }
    }

    function rest($ms, $tells)
    {
        usleep($tells ? print_stack($ms * 1000) : $ms * 1000); // sleeps
    }

    function serve(&$spent, $tells = false)
    {
        $start = hrtime(true);
        $this->price(12); // calls price
        $priced = hrtime(true);
        $this->arrange(4);
        $arranged = hrtime(true);
        $this->rest(4, $tells);
        $spent[0] += $priced - $start;
        $spent[1] += $arranged - $priced;
        $spent[2] += hrtime(true) - $arranged;
    }
}

// As PHP has them, outermost first. It gives each function the line from which that was called.
function print_stack($result)
{
    $calls = array_reverse(debug_backtrace());
    $frames = array_map(fn($caller, $call) => [$caller["function"] ?? null, $call["line"]],
                        [null, ...array_slice($calls, 0, -1)], $calls);
    echo "ready ", json_encode($frames), "\n";
    return $result;
}

function timed($store, $seconds)
{
    $spent = $unused = [0, 0, 0];
    for ($i = 0; $i < 30; $i++) $store->serve($unused);
    echo "ready\n";
    fgets(STDIN);
    for ($i = 0; $i < 50 * $seconds; $i++) $store->serve($spent);
    echo json_encode($spent), "\n";
    fgets(STDIN);
}

function slot0($file) { include $file; }
function slot1($file) { include $file; }
function slot2($file) { include $file; }

// A file's code is freed once it has run, as all code is after a request.
function churn()
{
    echo "ready\n";
    for ($n = 0; ; $n++) {
        $file = sprintf("made%05d", $n % 100000);
        $ms = $n % 5 ? 8 : 160; // Some stay for long enough to be named.
        file_put_contents($file, "<?php for (\$end = hrtime(true) + {$ms}000000; hrtime(true) < \$end;);");
        ("slot" . $n % 3)($file);
        unlink($file);
    }
}

$store = new Store();
if ($argv[1] == "churn") churn();
if ($argv[1] == "timed") timed($store, $argv[2]);
for ($spent = [0, 0, 0], $i = 0; ; $i++) $store->serve($spent, $i == 10);
