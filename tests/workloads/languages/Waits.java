import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Leaves a thread in each kind of wait. */
public class Waits {
    static final int HOUR_MS = 3_600_000;

    static void start(String name, Callable<Object> job) {
        new Thread(() -> {
            try {
                job.call();
            } catch (Exception error) {
                error.printStackTrace();
            }
        }, name).start();
    }

    public static void main(String[] arguments) throws Exception {
        Object monitor = new Object(), signal = new Object();
        ReentrantLock lock = new ReentrantLock();
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket socket = new Socket(listener.getInetAddress(), listener.getLocalPort());

        socket.setSoTimeout(HOUR_MS);
        lock.lock();
        synchronized (monitor) {
            start("monitor", () -> { synchronized (monitor) { return null; } });
            start("lock", () -> { lock.lock(); return null; });
            start("sleep", () -> { Thread.sleep(HOUR_MS); return null; });
            start("read", () -> socket.getInputStream().read());
            start("signal", () -> { synchronized (signal) { signal.wait(); return null; } });
            start("queue", () -> new LinkedBlockingQueue<Object>().take());
            System.out.println("ready");
            System.in.read();
        }
        listener.close();
    }
}
