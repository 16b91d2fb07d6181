import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.message.BinaryMessageDecoder;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Prints cutwatch's alarms as JSON. Arguments: BOOTSTRAP TOPIC GROUP alarm.avsc [MACHINE...] */
public class AlarmSubscriber {
    public static void main(String[] args) throws IOException {
        Schema schema = new Schema.Parser().parse(new File(args[3]));
        // Avro's single-object encoding: the decoder checks each message's schema fingerprint.
        var decoder = new BinaryMessageDecoder<GenericRecord>(GenericData.get(), schema);
        List<String> machines = List.of(args).subList(4, args.length);
        // Delivery is at least once. A real MES makes the event id a unique key in its database.
        Set<String> seen = new HashSet<>();
        var out = new PrintStream(System.out, true, UTF_8);

        Map<String, Object> settings = Map.of(
                "bootstrap.servers", args[0],
                "group.id", args[2],
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false);
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
            consumer.subscribe(List.of(args[1]));
            while (true) {
                var messages = consumer.poll(Duration.ofSeconds(1));
                for (var message : messages) {
                    if (!machines.isEmpty() && !machines.contains(header(message, "ce_machine"))) {
                        continue;
                    }
                    try {
                        GenericRecord alarm = decoder.decode(message.value());
                        if (seen.add(header(message, "ce_id"))) {
                            out.println(alarm);
                        }
                    } catch (AvroRuntimeException error) {
                        System.err.println("not an alarm at " + message.offset() + ": " + error);
                    }
                }
                // Only once they are handled, so that a crash loses none.
                if (!messages.isEmpty()) {
                    consumer.commitSync();
                }
            }
        }
    }

    private static String header(ConsumerRecord<?, ?> message, String name) {
        Header header = message.headers().lastHeader(name);
        return header == null ? "" : new String(header.value(), UTF_8);
    }
}
