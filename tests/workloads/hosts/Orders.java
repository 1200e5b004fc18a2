// Servlets in Tomcat: one queues for a monitor, and one keeps the collector busy.
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.LinkedList;
import java.util.List;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

public class Orders extends HttpServlet {
  private static final long serialVersionUID = 1;
  private static final List<Object> kept = new LinkedList<>();

  static void fetchRates() {
    try {
      Thread.sleep(300);
    } catch (InterruptedException e) {
      return;
    }
  }

  static synchronized void convertPrices() {
    fetchRates();
  }

  static void tidyUp() {
    System.gc();
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
    if (request.getRequestURI().equals("/monitor")) convertPrices();
    if (request.getRequestURI().equals("/collect")) tidyUp();
    response.getWriter().print("ok");
  }

  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < 200000; i++) kept.add(new Object());
    Tomcat tomcat = new Tomcat();
    tomcat.setPort(Integer.parseInt(arguments[0]));
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    Context context = tomcat.addContext("", null);
    Tomcat.addServlet(context, "orders", new Orders());
    context.addServletMappingDecoded("/*", "orders");
    tomcat.start();
    tomcat.getServer().await();
  }
}
