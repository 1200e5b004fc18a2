# The same program as Store.java, store.js and store.php. See tests/support/stores.py.
$stdout.sync = true

class Store
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  def weigh(item)
    item * 31 % 1_000_003
  end

  def price(ms)
    stop = now + ms * 1_000_000
    sum = i = 0
    sum = weigh(sum + i) while (i += 1) % 100 != 0 || now < stop # calls weigh
  end

  def compare(one, other)
    weigh(one * one) <=> weigh(other * other)
  end

  def arrange(ms)
    stop = now + ms * 1_000_000
    [*1..20].sort { |one, other| compare(one, other) } while now < stop
  end

  def self.rest(ms)
    sleep(ms / 1000.0) # sleeps
  end

  def serve(spent)
    start = now
    price(12) # calls price
    priced = now
    arrange(4)
    arranged = now
    Store.rest(4)
    spent[0] += priced - start
    spent[1] += arranged - priced
    spent[2] += now - arranged
  end

  def doze
    Store.rest(10**9)
  end

  def timed(seconds)
    30.times { serve([0, 0, 0]) }
    puts "ready"
    $stdin.gets
    spent = [0, 0, 0]
    (50 * seconds).times { serve(spent) }
    p spent
    $stdin.gets
  end

  def slot0(made, name) = made.send(name)
  def slot1(made, name) = made.send(name)
  def slot2(made, name) = made.send(name)

  def churn
    puts "ready"
    0.step do |n|
      name = format("made%05d", n % 100_000)
      made = Class.new(Store)
      made.class_eval("def #{name}; stop = now + 8_000_000; nil while now < stop; end")
      # Some stay for long enough to be named.
      (n % 5 == 0 ? 20 : 1).times { send("slot#{n % 3}", made.new, name) }
      made = nil
      n % 4 == 0 ? GC.compact : GC.start
    end
  end

  def compete
    2.times { Thread.new { loop { price(1000) } } }
    lock = Mutex.new
    2.times { Thread.new { lock.synchronize { doze } } }
    puts "ready"
    sleep
  end
end

store = Store.new
store.churn if ARGV[0] == "churn"
store.compete if ARGV[0] == "locks"
dozer = Thread.new { store.doze }
store.timed(ARGV[1].to_i) if ARGV[0] == "timed"
10.times { store.serve([0, 0, 0]) }
Thread.pass until dozer.stop?
# As Ruby has them, outermost first.
puts "ready #{dozer.backtrace_locations.reverse.map { |frame| [frame.base_label, frame.lineno] }}"
loop { store.serve([0, 0, 0]) }
