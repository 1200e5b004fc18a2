import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** A service on a pool of threads: Ledger PORT */
public class Ledger {
    static final Semaphore CONNECTIONS = new Semaphore(1);

    static void work() {
        try {
            Thread.sleep(300);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static synchronized void monitor() {
        work();
    }

    static void pool() {
        CONNECTIONS.acquireUninterruptibly();
        work();
        CONNECTIONS.release();
    }

    public static void main(String[] arguments) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
        server.createContext("/", exchange -> {
            switch (exchange.getRequestURI().getPath()) {
                case "/monitor" -> monitor();
                case "/pool" -> pool();
                default -> { }
            }
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
    }
}
