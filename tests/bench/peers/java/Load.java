import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** The Java load programs' side of tests/bench/load.py. */
abstract class Load {
  final Map<String, String> flags = new HashMap<>();
  final String queue;
  final byte[] body;
  final int window;
  final int prefetch;
  // For one handler at a time to count in.
  int taken;
  long bytes;

  Load(String[] arguments) {
    for (String argument : arguments) {
      String[] parts = argument.substring("--".length()).split("=", 2);
      flags.put(parts[0], parts[1]);
    }
    queue = flags.get("queue");
    body = new byte[Integer.parseInt(flags.get("size"))];
    window = Integer.parseInt(flags.get("window"));
    prefetch = Integer.parseInt(flags.get("prefetch"));
  }

  abstract void publish(int count) throws Exception;

  abstract void consume(int count) throws Exception;

  final void serve() throws Exception {
    System.out.println("ready");
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      int count = Integer.parseInt(line);
      taken = 0;
      bytes = 0;
      if (flags.get("mode").equals("publish")) {
        publish(count);
      } else {
        consume(count);
      }
      System.out.println("{\"messages\": " + count + ", \"bytes\": " + bytes + "}");
    }
  }
}
