"""The "orders" workloads, each in a real server. A method returns its port for HTTP."""
import os
from pathlib import Path

from eval.host import PROGRAMS, SOURCES, Host
from support.common import run, wait_until

JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"


class Frameworks(Host):
    def tomcat(self):
        port = self.listen("java", "-XX:TieredStopAtLevel=1", "-cp", f"{PROGRAMS}:{JARS}", "Orders",
                           "{port}")
        run("curl", f"127.0.0.1:{port}/hello", timeout=None)
        return port

    def express(self):
        return self.listen("node", SOURCES / "orders.js", "{port}",
                           env={**os.environ, "NODE_PATH": "/usr/share/nodejs"})

    def puma(self):
        return self.listen("puma", "-b", "tcp://127.0.0.1:{port}", "-t", "4:4",
                           SOURCES / "orders.ru")

    def php_fpm(self):
        folder = self.scratch()
        (folder / "orders.php").write_text((SOURCES / "orders.php").read_text())
        (folder / "conf").write_text(
            f"[global]\nerror_log={folder}/log\n[pool]\nuser=nobody\ngroup=nogroup\n"
            f"listen={folder}/socket\nlisten.mode=0666\npm=static\npm.max_children=4\n")
        self.launch(max(Path("/usr/sbin").glob("php-fpm*")), "-n", "-F", "-y", folder / "conf")
        wait_until((folder / "socket").exists, "PHP listens")
        return self.nginx(f"fastcgi_pass unix:{folder}/socket; fastcgi_param REQUEST_METHOD GET;"
                          "fastcgi_param REQUEST_URI $request_uri;"
                          f"fastcgi_param SCRIPT_FILENAME {folder}/orders.php;")

    def php_in_apache(self):
        module = max(Path("/usr/lib/apache2/modules").glob("libphp*.so"))
        return self.apache("prefork", f"LoadModule php_module {module}",
                           "SetHandler application/x-httpd-php",
                           files={"orders.php": (SOURCES / "orders.php").read_text()})
