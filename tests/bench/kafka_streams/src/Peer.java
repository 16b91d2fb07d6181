import java.io.File;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.avro.Schema;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.BytesDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.state.Stores;

/**
 * Kafka Streams on the peers' light job, with a cached, logged store or with state on the heap.
 *
 * <pre>java Peer FRAME_AVSC store|heap BOOTSTRAP TOPIC MESSAGES</pre>
 *
 * reads the backlog again and again, until the JVM is warm. It prints the whole JVM's CPU
 * microseconds a message in the cheapest pass, from its first message to its last.
 */
public final class Peer {
  // By then the just-in-time compiler has come to rest.
  private static final int MESSAGES = 7_500_000, MOST_PASSES = 16;
  // As often as the monitor checkpoints.
  private static final int COMMIT_MS = 5000;

  private final long total;
  private final CompletableFuture<Double> cost = new CompletableFuture<>();
  private long seen, began;

  private Peer(long total) {
    this.total = total;
  }

  public static void main(String[] args) throws Exception {
    Schema schema = new Schema.Parser().parse(new File(args[0]));
    long total = Long.parseLong(args[4]);
    double least = Double.POSITIVE_INFINITY;
    for (int pass = 0; pass < MOST_PASSES && pass * total < MESSAGES; pass++) {
      double cost = new Peer(total).run(schema, args[1].equals("store"), args[2], args[3]);
      least = Math.min(least, cost);
    }
    System.out.println(least);
  }

  private double run(Schema schema, boolean stored, String bootstrap, String topic) {
    Topology topology = new Topology()
        .addSource("samples", new BytesDeserializer(), new ByteArrayDeserializer(), topic)
        .addProcessor("job", () -> new Job(schema, stored, this::count), "samples");
    if (stored) {
      // In memory, which spares it RocksDB. A builder logs unless it is told not to.
      var supplier = Stores.inMemoryKeyValueStore(Job.STORE);
      var builder = Stores.keyValueStoreBuilder(supplier, Serdes.Bytes(), Job.STATE);
      topology.addStateStore(builder.withCachingEnabled(), "job");
    }
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, topic + "." + UUID.randomUUID());
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrap);
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, COMMIT_MS);
    KafkaStreams streams = new KafkaStreams(topology, settings);
    streams.setUncaughtExceptionHandler(error -> {
      cost.completeExceptionally(error);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    try (streams) {
      streams.start();
      return cost.join();
    } finally {
      streams.cleanUp();
    }
  }

  private void count() {
    if (seen++ == 0) {
      began = cpuNanos();
    } else if (seen == total) {
      cost.complete((cpuNanos() - began) / 1e3 / (total - 1));
    }
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
