import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;

/** Posts a body with its length, chunked, and with its length again. Arguments: URL, key, body. */
class Record {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        var sized = BodyPublishers.ofString(arguments[2]);
        var chunked = BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(arguments[2].getBytes()));
        for (var body : List.of(sized, chunked, sized)) {
            var request = HttpRequest.newBuilder(URI.create(arguments[0]))
                .header("Authorization", "Bearer " + arguments[1])
                .header("Content-Type", "application/json")
                .POST(body);
            System.out.println(client.send(request.build(), BodyHandlers.ofString()).body());
        }
    }
}
