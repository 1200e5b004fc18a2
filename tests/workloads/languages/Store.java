// The same program as store.js, store.rb and store.php. See tests/support/stores.py.
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

public class Store {
  static volatile long sink;

  static long weigh(long item) {
    return item * 31 % 1000003;
  }

  static void price(long ms) {
    long end = System.nanoTime() + ms * 1000000, sum = 0;
    while (System.nanoTime() < end) {
      for (int i = 0; i < 500; i++) sum += weigh(sum + i); // calls weigh
    }
    sink = sum;
  }

  static int compare(Long a, Long b) {
    for (int i = 0; i < 50; i++) sink = weigh(sink + i);
    return Long.compare(weigh(a * a), weigh(b * b));
  }

  static void arrange(long ms) {
    for (long end = System.nanoTime() + ms * 1000000; System.nanoTime() < end; ) {
      Long[] items = new Long[20];
      for (int i = 0; i < items.length; i++) items[i] = sink + i;
      Arrays.sort(items, Store::compare);
    }
  }

  static void rest(long ms) throws InterruptedException {
    Thread.sleep(ms); // sleeps
  }

  static void serve(long[] spent) throws InterruptedException {
    long start = System.nanoTime();
    price(12); // calls price
    long priced = System.nanoTime();
    arrange(4);
    long arranged = System.nanoTime();
    rest(4);
    spent[0] += priced - start;
    spent[1] += arranged - priced;
    spent[2] += System.nanoTime() - arranged;
  }

  static void doze() {
    try {
      rest(Integer.MAX_VALUE);
    } catch (InterruptedException e) {
      return;
    }
  }

  // As jstack has them, outermost first.
  static void printStack(Thread thread) throws InterruptedException {
    while (thread.getState() != Thread.State.TIMED_WAITING) Thread.sleep(10);
    List<String> frames = new ArrayList<>();
    for (StackTraceElement frame : thread.getStackTrace()) {
      frames.add(0, "[\"" + frame.getMethodName() + "\"," + frame.getLineNumber() + "]");
    }
    System.out.println("ready " + frames);
  }

  static void timed(long seconds) throws Exception {
    for (int i = 0; i < 30; i++) serve(new long[3]);
    System.out.println("ready");
    System.in.read();
    long[] spent = new long[3];
    for (int i = 0; i < 50 * seconds; i++) serve(spent);
    System.out.println(Arrays.toString(spent));
    System.in.read();
    System.in.read();
  }

  static void slot0(LongUnaryOperator made) { made.applyAsLong(8); }
  static void slot1(LongUnaryOperator made) { made.applyAsLong(8); }
  static void slot2(LongUnaryOperator made) { made.applyAsLong(8); }

  static final class Loader extends ClassLoader {
    Object make(String template, int number) throws Exception {
      byte[] bytes = template.replace("made00000", String.format("made%05d", number)).getBytes("ISO-8859-1");
      return defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
    }
  }

  public static final class Template implements LongUnaryOperator {
    public long applyAsLong(long ms) {
      return made00000(ms);
    }

    static long made00000(long ms) {
      long sum = 0;
      for (long end = System.nanoTime() + ms * 1000000; System.nanoTime() < end; ) sum++;
      return sum;
    }
  }

  static void churn() throws Exception {
    String template = new String(Store.class.getResourceAsStream("Store$Template.class").readAllBytes(), "ISO-8859-1");
    System.out.println("ready");
    for (int n = 0; ; n++) {
      // Some stay for long enough to be named.
      LongUnaryOperator made = (LongUnaryOperator) new Loader().make(template, n % 100000);
      for (int i = n % 5 == 0 ? 20 : 1; i > 0; i--) {
        if (n % 3 == 0) slot0(made);
        else if (n % 3 == 1) slot1(made);
        else slot2(made);
      }
      made = null;
      System.gc();
    }
  }

  static final Object ledger = new Object();
  static final ReentrantLock stock = new ReentrantLock();

  static void book() {
    synchronized (ledger) {
      doze();
    }
  }

  static void reserve() {
    stock.lock();
    doze();
  }

  static void locks() throws Exception {
    for (String name : new String[] {"holder", "waiter1", "waiter2"}) {
      new Thread(Store::book, "book " + name).start();
      new Thread(Store::reserve, "reserve " + name).start();
      Thread.sleep(300);
    }
    System.out.println("ready");
  }

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("churn")) churn();
    if (arguments[0].equals("locks")) {
      locks();
      return;
    }
    Thread dozer = new Thread(Store::doze, "dozer");
    dozer.start();
    if (arguments[0].equals("timed")) timed(Long.parseLong(arguments[1]));
    for (int i = 0; i < 10; i++) serve(new long[3]);
    printStack(dozer);
    while (true) serve(new long[3]);
  }
}
